from training.cuts import bound_pairs, idioms, syllables, verbs


def test_what_pages_tell_of_where_to_cut():
    common = "a state-of-the-art plant in New Jersey powers the grid with new services daily ."
    pages = [f"{common} red {thing} and {thing} sales".split() for thing in ["vans", "hats", "mugs", "pens", "cups"]]
    assert ("new", "jersey") in bound_pairs(pages)
    assert ("red", "van") not in bound_pairs(pages)
    assert idioms(pages) == {("state", "of", "the", "art")}
    assert verbs(pages) == {("power",)}


def test_vietnamese_syllables_with_the_tone_on_either_vowel():
    found = syllables(["điều hoà", "bất động sản", "nhà"])
    assert found == {("điều", "hoà"), ("điều", "hòa"), ("bất", "động"), ("động", "sản")}
