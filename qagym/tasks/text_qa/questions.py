"""The 33 built-in questions, model-written for this project.

Each context holds its answer beside a distractor of the same kind. A change here changes problems, so it needs
a new rules version.
"""

from qagym.tasks.data import Question


def _level(name: str, *rows: tuple[str, str, str]) -> tuple[Question, ...]:
    """Rows are a question, its accepted answers with | between them, and a context."""
    return tuple(
        Question(f"{name}-{number:02}", question, context, tuple(answers.split("|")))
        for number, (question, answers, context) in enumerate(rows, 1)
    )


EASY = _level(
    "easy",
    (
        "What is the capital of Norway?",
        "Oslo",
        "Norway runs along the western side of the Scandinavian peninsula. Bergen, on the rainy west coast, was "
        "the seat of its kings in the thirteenth century. Today the capital is Oslo, which has about twice as many "
        "people as Bergen and Trondheim together.",
    ),
    (
        "What is the capital of Australia?",
        "Canberra",
        "Australia became a federation in 1901. Sydney and Melbourne each wanted to house the new government. The "
        "quarrel was settled by building the capital, Canberra, on sheep country between Sydney and Melbourne.",
    ),
    (
        "Which city is the capital of Canada?",
        "Ottawa",
        "Toronto is the largest city in Canada. Montreal held that title until the 1970s. The capital is Ottawa, "
        "which faces Gatineau across a river and was picked by Queen Victoria.",
    ),
    (
        "What is the capital of Kenya?",
        "Nairobi",
        "Kenya lies on the equator in East Africa. Its oldest large town is the port of Mombasa. The capital, "
        "Nairobi, began in 1899 as a depot on the railway from Mombasa to Kisumu.",
    ),
    (
        "Who wrote the novel Pride and Prejudice?",
        "Jane Austen|Austen",
        "Several of the best loved English books came from clergymen's daughters. Charlotte Brontë published Jane "
        "Eyre in 1847. Thomas Egerton had already brought out Pride and Prejudice, which Jane Austen wrote.",
    ),
    (
        "Who painted the Mona Lisa?",
        "Leonardo da Vinci|Leonardo|da Vinci",
        "Florence was full of rival artists in the early 1500s. Michelangelo was carving his David there. In the "
        "same years Leonardo da Vinci painted the Mona Lisa, whose pose the young Raphael soon borrowed.",
    ),
    (
        "Who was the first person to walk on the Moon?",
        "Neil Armstrong|Armstrong",
        "Apollo 11 carried three men to the Moon in July 1969. Michael Collins stayed in orbit. About twenty "
        "minutes before Buzz Aldrin joined him, Neil Armstrong became the first to walk on the surface.",
    ),
    (
        "Who discovered penicillin?",
        "Alexander Fleming|Fleming|Sir Alexander Fleming",
        "Infected wounds were often fatal before antibiotics. In 1928, at St Mary's Hospital in London, Alexander "
        "Fleming discovered penicillin in a dish of bacteria that mould had spoiled. Howard Florey and Ernst Chain "
        "later turned it into a medicine.",
    ),
    (
        "Who composed The Four Seasons?",
        "Antonio Vivaldi|Vivaldi",
        "The concerto flourished in Baroque Italy. Arcangelo Corelli shaped the form in Rome. In the next "
        "generation Antonio Vivaldi composed The Four Seasons, and his style was studied closely by Johann "
        "Sebastian Bach.",
    ),
    (
        "Which planet is closest to the Sun?",
        "Mercury",
        "Four small rocky worlds make up the inner solar system. Venus is the hottest, because of its thick "
        "atmosphere. Mercury is closest to the Sun, while Mars is the farthest out of the four.",
    ),
    (
        "What is the chemical symbol for gold?",
        "Au",
        "Some elements take their symbols from Latin. Silver is written Ag, from argentum. Gold has the symbol Au, "
        "from aurum, just as iron has Fe, from ferrum.",
    ),
    (
        "Which gas do plants absorb for photosynthesis?",
        "carbon dioxide|CO2",
        "Green leaves use sunlight to make sugar. For photosynthesis, plants absorb carbon dioxide through tiny "
        "pores and draw water up from their roots. They give off oxygen, and leave the nitrogen in the air alone.",
    ),
    (
        "At what temperature does water boil at sea level?",
        "100 degrees Celsius|100 degrees|100 °C|100|212 degrees Fahrenheit|212 °F",
        "A liquid turns to vapour more easily when the air is thin. Water boils at 100 degrees Celsius at sea level "
        "but at about 70 degrees on top of Everest. It freezes at 0 degrees in both places.",
    ),
    (
        "Which is the largest ocean on Earth?",
        "Pacific Ocean|Pacific",
        "Salt water covers about seven tenths of the planet. The Atlantic Ocean separates the Americas from Europe "
        "and Africa. The largest is the Pacific Ocean, which has more than twice the area of the Indian Ocean.",
    ),
    (
        "How many legs does a spider have?",
        "eight|8|eight legs|8 legs",
        "Spiders are often mistaken for insects. An insect has six legs and a body in three parts. A spider has "
        "eight legs and a body in two parts, and it never grows wings or antennae.",
    ),
)

MEDIUM = _level(
    "medium",
    (
        "In which year did the Berlin Wall fall?",
        "1989",
        "East Germany put up the Berlin Wall in 1961 to stop its people from leaving. The wall fell in 1989, after "
        "weeks of marches in Leipzig and Dresden. The two German states were united in 1990.",
    ),
    (
        "In which year did the mission commanded by Neil Armstrong land on the Moon?",
        "1969",
        "Neil Armstrong commanded Apollo 11, and Eugene Cernan commanded Apollo 17. The first of these missions "
        "landed in 1969 on the Sea of Tranquillity. The second, in 1972, ended the programme's visits to the Moon.",
    ),
    (
        "On what date was the armistice that ended the fighting on the Western Front signed?",
        "11 November 1918|November 11, 1918|11th November 1918",
        "Austria-Hungary declared war on Serbia on 28 July 1914. The armistice with Germany was signed on 11 "
        "November 1918 in a railway carriage near Compiègne. The peace treaty followed at Versailles on 28 June 1919.",
    ),
    (
        "Which river flows through the capital of Hungary?",
        "Danube|River Danube|Danube River",
        "Budapest is the capital of Hungary, and Szeged is the chief city of its south. Szeged stands on the Tisza. "
        "The Danube flows through Budapest, having already passed Vienna and Bratislava.",
    ),
    (
        "In which city was the discoverer of radium and polonium born?",
        "Warsaw",
        "Marie Curie discovered radium and polonium while working with her husband in Paris. He had lived there "
        "all his life. She was born in Warsaw, and moved to France in 1891 to study at the Sorbonne.",
    ),
    (
        "What process turns water vapour into the droplets that form clouds?",
        "condensation",
        "The sun lifts water from the sea by evaporation. As the moist air rises and cools, condensation turns the "
        "vapour into droplets around specks of dust and salt. These merge until they fall as precipitation.",
    ),
    (
        "Which organelle makes most of a cell's ATP?",
        "mitochondrion|mitochondria",
        "An animal cell divides its work among small structures. The ribosome builds proteins, and the lysosome "
        "breaks down waste. The mitochondrion makes most of the ATP by using oxygen to release the energy in food.",
    ),
    (
        "What do economists call a general rise in prices?",
        "inflation",
        "Central banks try to keep the value of money steady. A general rise in prices is called inflation, and "
        "the usual remedy is a higher interest rate. The opposite, deflation, makes debts harder to repay.",
    ),
    (
        "Which language is official in the most populous country of South America?",
        "Portuguese",
        "Brazil is the most populous country of South America, far ahead of Colombia and Argentina. Those two use "
        "Spanish, as most of their neighbours do. Brazil was ruled from Lisbon, so its official language is "
        "Portuguese rather than Spanish.",
    ),
    (
        "Who became president of the United States when Abraham Lincoln was killed?",
        "Andrew Johnson|Johnson",
        "Hannibal Hamlin was vice president during Abraham Lincoln's first term. For the second term he was "
        "replaced by Andrew Johnson, who took over the White House six weeks later when Lincoln was killed. Ulysses "
        "Grant won the next election.",
    ),
)

HARD = _level(
    "hard",
    (
        "Which theorem implies that a consistent formal system of arithmetic cannot prove its own consistency?",
        "second incompleteness theorem|Gödel's second incompleteness theorem",
        "Kurt Gödel published two results in 1931 about consistent formal systems that can express arithmetic. The "
        "first incompleteness theorem says that such a system leaves some statement undecided. The second "
        "incompleteness theorem adds that the claim of its own consistency is one that it cannot prove, which "
        "ended the programme of David Hilbert in its original form.",
    ),
    (
        "Which theorem explains why symmetry under shifts in time leads to the conservation of energy?",
        "Noether's theorem|Noether's|Noether|Noether's first theorem",
        "Classical mechanics rests on a few very general results. Liouville's theorem says that volume in phase "
        "space stays constant as a system evolves. Noether's theorem ties every continuous symmetry of the action "
        "to a conserved quantity, such as momentum for shifts in space.",
    ),
    (
        "Which principle stops two electrons in an atom from sharing all their quantum numbers?",
        "Pauli exclusion principle|exclusion principle|Pauli principle|Pauli's exclusion principle",
        "Electrons are fermions, whereas photons are bosons. The Heisenberg uncertainty principle limits how well "
        "position and momentum can be known together. Identical fermions cannot occupy one quantum state, by the "
        "Pauli exclusion principle, which gives Mendeleev's periodic table its shape.",
    ),
    (
        "What will the core of a dead star become if it stays below the Chandrasekhar limit?",
        "white dwarf|white dwarf star",
        "The pressure of packed electrons can hold up about 1.4 solar masses, a figure known as the Chandrasekhar "
        "limit. A lighter core settles as a white dwarf and cools for billions of years. A heavier one collapses "
        "into a neutron star or a black hole.",
    ),
    (
        "Who proved that no positive integers satisfy a^n + b^n = c^n when n is greater than 2?",
        "Andrew Wiles|Wiles|Sir Andrew Wiles",
        "Pierre de Fermat claimed in about 1637 that a^n + b^n = c^n has no solution in positive integers when n is "
        "greater than 2. Ken Ribet showed in 1986 that the claim would follow from a conjecture on elliptic "
        "curves. Andrew Wiles proved enough of that conjecture in 1994, with help from Richard Taylor.",
    ),
    (
        "Which enzyme would a drug have to block to stop HIV from copying its RNA into DNA?",
        "reverse transcriptase",
        "HIV carries its genes as RNA and brings three enzymes into a cell. First, reverse transcriptase builds a "
        "DNA copy of those genes. Then integrase splices the copy into a chromosome, and protease later cuts new "
        "viral proteins to size.",
    ),
    (
        "A bone has a quarter of its original carbon-14. About how many years ago did the animal die?",
        "11,460|11,460 years|11,460 years ago",
        "Carbon-14 starts to dwindle when an animal dies. One half-life lasts about 5,730 years, so two take "
        "11,460 years and three take 17,190. After about 50,000 years too little is left to measure.",
    ),
    (
        "Which law rules out an engine that turns all the heat from one reservoir into work?",
        "second law of thermodynamics|second law|2nd law of thermodynamics|2nd law",
        "The first law of thermodynamics says only that energy is conserved, which a perfect engine would respect. "
        "The second law of thermodynamics says that total entropy never falls. Drawing heat from one reservoir "
        "lowers its entropy, and work carries none away to make up for it.",
    ),
)
