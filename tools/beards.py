"""How much facial hair the London Set's people have. Model-labelled, from the neutral photos."""

_PEOPLE_BY_LABEL = {
    1.3: "004 022 033 036 037 041 070 092 096 101 108 123 140 143",
    0.8: "029 104 105 119 121 125 131 132",
    0.4: "005 008 017 018 042 044 069 082 103 117 138 173",
}
_LABELS_BY_PERSON = {
    person: label for label, people in _PEOPLE_BY_LABEL.items() for person in people.split()
}


def get_facial_hair_label(file_name: str) -> float:
    """Return the label for the photo `file_name`: 0 for none, about 1 if clearly visible."""
    return _LABELS_BY_PERSON.get(file_name.partition("_")[0], 0)
