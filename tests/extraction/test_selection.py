from extraction.item import Candidate, Item
from extraction.options import TagOptions
from extraction.record import Record
from extraction.stages.select import select


def candidate(row, text, score, span, times=1):
    return Candidate(text, row, score, False, False, 0, frozenset(text.split()), span, (times, 10 * (times - 1)))


def test_a_phrase_that_is_passed_over_leaves_no_fragment_of_itself():
    candidates = [
        candidate(0, "oil", 0.5, (2, 3), times=3),
        candidate(1, "extra virgin oil", 0.3, (0, 3)),
        candidate(2, "extra virgin", 0.2, (0, 2)),
        candidate(3, "honey", 0.1, (5, 6)),
    ]
    select([item := Item(Record(), candidates=candidates, calibrated=True)], TagOptions())
    assert [keyphrase.text for keyphrase in item.record.keyphrases] == ["oil", "honey"]
