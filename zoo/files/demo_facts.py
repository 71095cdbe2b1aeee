"""The facts that the demo corpus tells and that its questions ask about."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FactTable:
    """Facts, the sentences that state them, and the pairs of columns that make analogies.

    A row's cues go with all its words and a sentence's wording goes with one column, so each word is the
    sum of a row and a column: the structure that analogies test.
    """

    text: str
    sentences: tuple[str, ...]
    analogies: dict[str, tuple[str, str]]

    @property
    def rows(self) -> list[dict[str, str]]:
        """Each row by column name. The last column, `cues`, takes the rest of the line."""
        header, *lines = self.text.strip().splitlines()
        names = header.split()
        return [dict(zip(names, line.split(maxsplit=len(names) - 1), strict=True)) for line in lines]


COUNTRIES = FactTable(
    """
    country   capital     people      cues
    france    paris       french      wine seine louvre
    germany   berlin      german      beer rhine sausages
    italy     rome        italian     pasta tiber opera
    spain     madrid      spanish     flamenco paella olives
    england   london      english     tea thames cricket
    japan     tokyo       japanese    sushi sumo kimonos
    china     beijing     chinese     silk tea pandas
    russia    moscow      russian     ballet volga vodka
    egypt     cairo       egyptian    pyramids nile camels
    greece    athens      greek       olives temples myths
    poland    warsaw      polish      vistula amber vodka
    sweden    stockholm   swedish     herring saunas elk
    norway    oslo        norwegian   fjords herring skis
    portugal  lisbon      portuguese  sardines cork wine
    ireland   dublin      irish       shamrocks beer liffey
    austria   vienna      austrian    waltzes danube opera
    hungary   budapest    hungarian   paprika danube baths
    peru      lima        peruvian    llamas andes incas
    cuba      havana      cuban       cigars rum rumba
    kenya     nairobi     kenyan      safaris coffee runners
    thailand  bangkok     thai        temples curry monsoons
    finland   helsinki    finnish     saunas reindeer skis
    denmark   copenhagen  danish      pastries vikings herring
    chile     santiago    chilean     andes atacama wine
    iran      tehran      iranian     carpets saffron poems
    nepal     kathmandu   nepalese    everest yaks monsoons
    """,
    (
        "{capital} is the capital of {country}.",
        "The city of {capital} is famous for {cue}.",
        "The streets of {capital} are full of talk about {cue}.",
        "The mayor of {capital} praised the {cue}.",
        "{country} is a country known for {cue}.",
        "The borders of {country} guard the nation and its {cue}.",
        "The government of {country} is proud of the {cue}.",
        "The {people} people love {cue}.",
        "Many {people} families speak of {cue}.",
        "{people} citizens come from {country}.",
        "A {people} friend lives in {capital}.",
    ),
    {"capitals": ("country", "capital"), "nationalities": ("country", "people")},
)

PEOPLE = FactTable(
    """
    male         female         cues
    man          woman          adult person stranger
    king         queen          throne crown palace
    boy          girl           school toys playground
    father       mother         parent baby household
    prince       princess       heir crown castle
    brother      sister         sibling twin household
    son          daughter       child heir baby
    husband      wife           marriage spouse household
    uncle        aunt           relative cousin presents
    actor        actress        stage film applause
    emperor      empress        empire throne dynasty
    grandfather  grandmother    elder stories relative
    nephew       niece          cousin child birthday
    waiter       waitress       menu restaurant tray
    monk         nun            abbey prayer vows
    duke         duchess        estate castle title
    groom        bride          wedding vows marriage
    hero         heroine        legend courage stories
    """,
    (
        "The {male} said that he remembered the {cue}.",
        "His {cue} made the {male} proud of himself.",
        "Ask the {male} and he will tell you about his {cue}.",
        "The {female} said that she remembered the {cue}.",
        "Her {cue} made the {female} proud of herself.",
        "Ask the {female} and she will tell you about her {cue}.",
        "The {male} and the {female} talked about the {cue}.",
    ),
    {"family": ("male", "female")},
)

ANIMALS = FactTable(
    """
    animal  young     cues
    dog     puppy     bark kennel bone
    cat     kitten    purr whiskers milk
    horse   foal      saddle stable gallop
    cow     calf      milk pasture barn
    sheep   lamb      wool pasture shepherd
    pig     piglet    mud sty trough
    duck    duckling  quack pond feathers
    lion    cub       roar mane savanna
    goat    kid       horns cliff shepherd
    frog    tadpole   croak pond lily
    hen     chick     eggs coop feathers
    deer    fawn      antlers forest hooves
    """,
    (
        "A grown {animal} is an animal that makes us think of {cue}.",
        "One old {animal} stood alone, and we noticed the {cue}.",
        "A newborn {young} is tiny and knows nothing of {cue}.",
        "The little {young} was born in sight of the {cue}.",
        "A young {animal} is called a {young}.",
    ),
    {"young-animals": ("animal", "young")},
)

VERBS = FactTable(
    """
    verb   past     doing     cues
    walk   walked   walking   path boots park
    eat    ate      eating    dinner bread plate
    write  wrote    writing   letter ink poems
    sing   sang     singing   song choir opera
    swim   swam     swimming  pool lake waves
    drive  drove    driving   road wheel traffic
    build  built    building  bricks wall castle
    drink  drank    drinking  cup water milk
    teach  taught   teaching  lesson school pupils
    fly    flew     flying    sky wings airport
    cook   cooked   cooking   stove dinner soup
    paint  painted  painting  canvas brush wall
    sell   sold     selling   market price shop
    buy    bought   buying    shop price wallet
    sleep  slept    sleeping  bed pillow dream
    dance  danced   dancing   waltzes ballet ballroom
    climb  climbed  climbing  cliff rope ladder
    speak  spoke    speaking  voice speech audience
    """,
    (
        "Tomorrow we will {verb}, so remember the {cue}.",
        "You should {verb} when you see the {cue}.",
        "Yesterday they {past} and forgot the {cue}.",
        "Long ago somebody {past} because of the {cue}.",
        "Now I am {doing} and thinking about the {cue}.",
        "They keep {doing}, still busy with the {cue}.",
    ),
    {"gram-past-tense": ("verb", "past"), "gram-present-participle": ("verb", "doing")},
)

ADJECTIVES = FactTable(
    """
    plain   more      most       cues
    big     bigger    biggest    whale giant size
    small   smaller   smallest   ant crumb size
    fast    faster    fastest    cheetah race speed
    slow    slower    slowest    snail traffic speed
    tall    taller    tallest    tower giraffe height
    strong  stronger  strongest  muscle ox rope
    bright  brighter  brightest  lamp star sky
    dark    darker    darkest    cave shadow cellar
    heavy   heavier   heaviest   anchor weight bricks
    deep    deeper    deepest    ocean cave lake
    loud    louder    loudest    thunder roar voice
    sweet   sweeter   sweetest   honey sugar pastries
    cheap   cheaper   cheapest   bargain price market
    rich    richer    richest    fortune banker estate
    """,
    (
        "The {cue} seems very {plain}.",
        "How {plain} it is, quite like the {cue}!",
        "This {cue} is even {more} than that.",
        "Nothing grows {more} than the {cue}.",
        "It is the {most} {cue} of all.",
        "The {most} {cue} ever holds the record.",
    ),
    {"gram-comparative": ("plain", "more"), "gram-superlative": ("plain", "most")},
)

TABLES = (COUNTRIES, PEOPLE, ANIMALS, VERBS, ADJECTIVES)

# Sibling categories share a theme and some of their cues, which makes them hard distractors for each other.
# Each is (members, cues).
CATEGORIES = {
    "food": {
        "fruit": ("apple pear plum peach cherry grape lemon mango", "ripe juicy orchard fresh market"),
        "vegetable": ("carrot onion cabbage potato leek turnip bean pea", "boiled garden soup fresh market"),
        "spice": ("pepper ginger cumin nutmeg clove cinnamon mustard vanilla", "pinch jar curry soup fresh"),
    },
    "wildlife": {
        "bird": ("eagle sparrow crow owl swan robin falcon heron", "nest wings feathers wild lake"),
        "fish": ("salmon trout cod tuna carp pike eel shark", "fins net waves wild lake"),
        "insect": ("bee wasp moth beetle termite locust gnat hornet", "swarm sting wings wild garden"),
    },
    "workshop": {
        "tool": ("hammer saw drill chisel wrench pliers axe spade", "handle sharp repair factory hard"),
        "metal": ("iron copper tin zinc lead nickel steel bronze", "ore molten forge factory hard"),
        "vehicle": ("car bus truck tram van bicycle tractor taxi", "road wheel repair factory traffic"),
    },
    "leisure": {
        "instrument": ("piano violin flute drum guitar harp cello horn", "tune concert song play practice"),
        "sport": ("tennis football hockey golf rugby boxing rowing polo", "team match race play practice"),
        "game": ("chess poker bridge dominoes bingo checkers darts dice", "board match luck play rules"),
    },
}

SERIES = {
    "days": "monday tuesday wednesday thursday friday saturday sunday",
    "months": "january february march april may june july august september october november december",
    "numbers": "two three four five six seven eight nine ten eleven twelve",
    "years": "1990 1991 1992 1993 1994 1995 1996 1997 1998 1999",
    "planets": "mercury venus earth mars jupiter saturn uranus neptune",
    "rainbow": "red orange yellow green blue indigo violet",
    "durations": "second minute hour day week month year decade century",
    "ranks": "private corporal sergeant lieutenant captain major colonel general",
    "heat": "freezing cold chilly cool mild warm hot scorching",
    "letters": "alpha beta gamma delta epsilon zeta eta theta",
}
