"""Generated street scenes: their classes, the traits that tell those apart, and where the objects stand.

Look-alikes come in threes because, with pairs, giving every box a twin of the other class would beat reading.
A group shares one range of shapes, so a box's shape says nothing about its class within the group.
"""

from qagym.tasks.annotation.levels import Level
from qagym.tasks.annotation.scenes import Batch, PixelBox, Scene, pick
from qagym.tasks.seeds import Draw

# No phrase holds a class label, even inside a word.
TRAITS = {
    "car": (
        "a four-door family saloon",
        "a small hatchback with five seats",
        "a private automobile with shopping in its boot",
        "a two-seat convertible with the roof down",
        "a sedan with a child seat in the back",
    ),
    "truck": (
        "a heavy vehicle hauling freight",
        "a lorry loaded with pallets",
        "an eighteen-wheeler pulling a container",
        "a big vehicle tipping out a load of gravel",
        "a flatbed with a cab and a load of timber",
    ),
    "bus": (
        "a long vehicle picking up fare-paying passengers",
        "a double-decker showing a route number",
        "a yellow vehicle taking forty children to school",
        "a fifty-seat coach on its timetabled route",
        "a public transport vehicle on rubber tyres, pulling in at a stop",
    ),
    "dog": (
        "a pet that barks at the postman",
        "a pet wagging its tail and fetching a stick",
        "a labrador on a lead",
        "an animal in a harness, guiding its blind owner",
        "a terrier chewing a bone",
    ),
    "cat": (
        "a pet that purrs when stroked",
        "a tabby washing its whiskers",
        "a small pet miaowing to be let in",
        "a Siamese sharpening its claws",
        "a household feline stalking a mouse",
    ),
    "fox": (
        "a wild, rust-red animal with a bushy, white-tipped tail",
        "a vixen on the way back to her cubs",
        "a sly wild animal known for raiding hen houses",
        "a wild russet animal with a pointed snout, sniffing at the bins",
        "the red-furred animal that hounds were once bred to hunt",
    ),
    "bicycle": (
        "a two-wheeler driven by pedals",
        "a two-wheeler with a chain, a bell and no engine",
        "a pedalled racer with thin spoked wheels",
        "a two-wheeler of the kind ridden in the Tour de France",
        "a BMX with a saddle and pedals",
    ),
    "motorcycle": (
        "a two-wheeler with a roaring 1,000 cc engine",
        "a Harley-Davidson with chrome exhaust pipes",
        "a heavy two-wheeler with a fuel tank between the rider's knees",
        "a two-wheeler with a clutch and six gears, built for motorway speeds",
        "a two-wheeler of the kind raced in MotoGP",
    ),
    "scooter": (
        "a narrow deck on two tiny wheels, ridden standing up",
        "a two-wheeler pushed along by kicking the ground",
        "a folding two-wheeler with a tall handlebar and no seat",
        "a rented electric two-wheeler that its rider stands on",
        "a child's footboard on small wheels, with a steering column",
    ),
    "person": (
        "a pedestrian waiting to cross",
        "a commuter talking on the phone",
        "a jogger out of breath",
        "a living human reading a newspaper",
        "a tourist asking the way",
    ),
    "statue": (
        "a bronze figure on a plinth",
        "a marble likeness of a long-dead mayor",
        "a sculpted stone figure with pigeons on its head",
        "a monument in the shape of a general",
        "a figure chiselled from granite as a memorial",
    ),
    "mannequin": (
        "a plastic figure modelling clothes in a shop window",
        "a tailor's dummy wearing a price tag",
        "a faceless fibreglass figure dressed in this season's coat",
        "a life-size display figure outside a boutique",
        "a jointed shop dummy showing off a suit",
    ),
}
# Each group of look-alikes, with its smallest width and height in pixels.
_GROUPS = (
    (("car", "truck", "bus"), 80, 48),
    (("dog", "cat", "fox"), 42, 34),
    (("bicycle", "motorcycle", "scooter"), 54, 42),
    (("person", "statue", "mannequin"), 32, 66),
)
_SHAPES = tuple((label, w, h) for group, w, h in _GROUPS for label in group)
CLASSES = tuple(sorted(TRAITS))
LOOK_ALIKES = {label: tuple(other for other in group if other != label) for group, _, _ in _GROUPS for label in group}

# A whole pixel of any of these is a short decimal, which keeps prompts short.
_IMAGE_SIZES = ((1000, 625), (1000, 800), (1250, 625), (1250, 800), (1600, 1000))
_FEWEST_OBJECTS = 4


def generate(level: Level, draw: Draw) -> Batch:
    return Batch([_scene(level, draw) for _ in range(level.scenes)], CLASSES, LOOK_ALIKES)


def _scene(level: Level, draw: Draw) -> Scene:
    width, height = pick(_IMAGE_SIZES, draw)
    count = _FEWEST_OBJECTS + int(draw() * (level.most_objects - _FEWEST_OBJECTS + 1))
    wanted = count + int(count * level.spurious + draw())
    boxes: list[PixelBox] = []
    # This ends: fifteen of the largest boxes cover under half of the smallest image, and every try draws a new size.
    while len(boxes) < wanted:
        label, least_w, least_h = _SHAPES[int(draw() * len(_SHAPES))]
        nearness = 1.0 + draw()
        w = int(least_w * (nearness + 0.5 * draw()))
        h = int(least_h * (nearness + 0.5 * draw()))
        x = int(draw() * (width - w + 1))
        y = int(draw() * (height - h + 1))
        right = x + w
        for _, other_x, other_y, other_w, other_h in boxes:
            if other_x < right and x < other_x + other_w and other_y < y + h and y < other_y + other_h:
                break
        else:
            boxes.append((label, x, y, w, h))
    # A box placed late tends to be small, so the decoys come from anywhere in the sequence.
    decoys = [boxes.pop(int(draw() * len(boxes))) for _ in range(wanted - count)]
    return Scene(width, height, boxes, decoys)
