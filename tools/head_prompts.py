"""The text prompts for the exclusion, closed-eyes and moment heads."""

ORIGINS = ["white", "Black", "East Asian", "South Asian", "Middle Eastern", "Hispanic"]
_AGE_PROMPT_ORIGINS = ["white", "Black", "Asian", "Indian", "Middle Eastern", "Hispanic"]
"""Used in both the adult and the child prompts, so that no origin is classified as younger."""

ADULTS = [
    f"{picture} of {someone}."
    for picture in (
        "a photo",
        "a close-up photo of the face",
        "a black and white portrait",
        "a blurry photo",
        "an overexposed photo",
        "a dark photo",
    )
    for someone in ("a man", "a woman", "a young man", "a young woman")
] + ["a photo of an adult.", "a photo of an old man.", "a photo of an old woman."]
ADULTS += [
    f"a photo of a {age}{origin} {someone}."
    for origin in _AGE_PROMPT_ORIGINS
    for age in ("", "young ")
    for someone in ("man", "woman")
]

CHILDREN = (
    [
        f"{picture} of {someone}."
        for picture in (
            "a photo",
            "a close-up photo of the face",
            "a black and white portrait",
            "a blurry photo",
        )
        for someone in ("a baby", "a toddler", "a child", "a little boy", "a little girl")
    ]
    + [f"a photo of a {age} year old {someone}." for age in (8, 12) for someone in ("boy", "girl")]
    + ["a photo of a schoolboy.", "a photo of a schoolgirl."]
    + [
        f"a photo of a {age}{origin} {someone}."
        for origin in _AGE_PROMPT_ORIGINS
        for age, someone in (("", "baby"), ("", "child"), ("little ", "boy"), ("little ", "girl"))
    ]
)

NOT_PEOPLE = [
    f"{picture} of {thing}."
    for picture in ("a photo", "a close-up photo of the face")
    for thing in (
        *("a dog", "a puppy", "a cat", "a monkey", "a horse", "a rabbit", "a bird", "an animal"),
        *("a marble statue", "a bronze statue", "a stone sculpture", "a wooden carving"),
        *("a doll", "a stuffed toy", "a cartoon character"),
    )
] + [
    f"a photo of {thing}."
    for thing in (
        *("printed text", "letters on a sign", "a logo", "a pattern", "a smiley icon"),
        *("a flower", "food", "a wheel", "a building", "a hand"),
    )
]

CLOSED_AND_OPEN = [
    ("a photo of a person with closed eyes.", "a photo of a person with open eyes."),
    ("a face with the eyes shut", "a face with the eyes open"),
    (
        "a portrait of someone blinking, eyes closed.",
        "a portrait of someone looking at the camera.",
    ),
    ("a photo of a sleeping person.", "a photo of a person who is awake."),
    ("a smiling person with eyes closed", "a smiling person looking at the camera"),
    ("a close-up of a face, eyes closed", "a close-up of a face, looking to the side"),
]

# For the moment: (positive, negative) prompts. Each {} is filled with "man" and with "woman".
WARMTH = (
    ["{} with a warm smile", "happy {} smiling naturally", "{} with a friendly, genuine smile"],
    ["{} with a blank expression", "sad {}", "bored {}", "frowning {}", "angry {}"],
)
COMPOSURE = (
    ["relaxed, composed {}", "{} with a calm, natural expression", "{} posing for a portrait"],
    [
        *("{} pulling a funny face", "grimacing {}", "{} talking with the mouth open"),
        *("winking {}", "shocked {}", "{} sneering in disgust", "cross-eyed {}"),
        *("{} with the tongue out", "pouting {}"),
    ],
)
GAZE = (
    ["{} looking at the camera", "{} making eye contact"],
    ["{} looking down", "{} looking away", "{} looking to the side", "{} rolling the eyes"],
)
NO_SNEER = (
    ["{} with a warm smile", "{} with a calm, natural expression"],
    ["{} baring the teeth in a grimace", "{} sneering in disgust", "{} wincing in pain"],
)
