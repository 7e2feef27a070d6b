"""Whatever the order of arrivals, the table equals a fresh load of the live batches."""

from hypothesis import given, settings
from hypothesis import strategies as st

sendings = st.tuples(
    st.integers(1, 6), st.sampled_from([False, False, True]), st.sampled_from([False] * 4 + [True])
)


@settings(max_examples=25)
@given(st.lists(sendings, min_size=4, max_size=12))
def test_the_table_follows_from_the_live_batches(new_site, sent):
    site, good = new_site(), {}
    for step, (batch, full, bad) in enumerate(sent):
        site.send(batch, [step, "x"] if bad else [step], fullscanned=full)
        assert site.run().ok != bad
        if not bad:
            good[batch] = full, step
        floor = max((batch for batch, (full, _) in good.items() if full), default=0)
        live = sorted((batch, row) for batch, (_, row) in good.items() if batch >= floor)
        assert site.placed() == live
        assert [b.batch for b in site.project.batches() if b.live] == [batch for batch, _ in live]
