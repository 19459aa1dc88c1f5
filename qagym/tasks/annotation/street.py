"""Generated street scenes: their classes, the traits that tell those apart, and where the objects stand.

Look-alikes come in threes because, with pairs, giving every box a twin of the other class would beat reading.
A group shares one range of shapes, so a box's shape says nothing about its class within the group.
"""

from math import floor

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
        "a wild, rust-red animal with a thick, white-tipped tail",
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
    (("car", "truck", "bus"), 40, 24),
    (("dog", "cat", "fox"), 22, 18),
    (("bicycle", "motorcycle", "scooter"), 28, 22),
    (("person", "statue", "mannequin"), 17, 34),
)
LEAST_SIZES = {label: (w, h) for group, w, h in _GROUPS for label in group}
_SHAPES = tuple((label, w, h) for label, (w, h) in LEAST_SIZES.items())
CLASSES = tuple(sorted(TRAITS))
LOOK_ALIKES = {label: tuple(other for other in group if other != label) for group, _, _ in _GROUPS for label in group}

# A whole pixel of any of these is a short decimal, which keeps prompts short.
_IMAGE_SIZES = ((1000, 625), (1000, 800), (1250, 625), (1250, 800), (1600, 1000))
_FEWEST_OBJECTS = 4


def generate(level: Level, draw: Draw) -> Batch:
    return Batch([_scene(level, draw) for _ in range(level.scenes)], CLASSES, LOOK_ALIKES)


def _scene(level: Level, draw: Draw) -> Scene:
    width, height = pick(_IMAGE_SIZES, draw)
    count = _FEWEST_OBJECTS + floor(draw() * (level.most_objects - _FEWEST_OBJECTS + 1))
    wanted = count + floor(count * level.spurious + draw())
    # Where classes are named, a scene uses few, or a spurious box would stand out as a class that nobody mentions.
    shapes = _SHAPES if level.traits else [pick(_SHAPES, draw) for _ in range(1 + count // 3)]
    boxes: list[PixelBox] = []
    # This ends, because every try draws a new size and a small box always finds room.
    while len(boxes) < wanted:
        label, least_w, least_h = shapes[floor(draw() * len(shapes))]
        # Sizes spread evenly over a wide range of ratios, so that few resized boxes fall outside it.
        nearness = 1.0 + 0.5 * draw()
        nearness *= nearness
        nearness *= nearness
        w = floor(least_w * nearness * (1.0 + 0.3 * draw()))
        h = floor(least_h * nearness * (1.0 + 0.3 * draw()))
        x = floor(draw() * (width - w + 1))
        y = floor(draw() * (height - h + 1))
        right = x + w
        for _, other_x, other_y, other_w, other_h in boxes:
            if other_x < right and x < other_x + other_w and other_y < y + h and y < other_y + other_h:
                break
        else:
            boxes.append((label, x, y, w, h))
    # A box placed late tends to be small, so the decoys come from anywhere in the sequence.
    decoys = [boxes.pop(floor(draw() * len(boxes))) for _ in range(wanted - count)]
    return Scene(width, height, boxes, decoys)
