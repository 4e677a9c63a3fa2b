import httpx

from service_records import check, nightly, result
from service_support import serving


def test_the_leaderboard_marks_only_what_is_proved_of_the_image_that_was_timed(cluster):
    def marks():
        return httpx.get(f"{lab.url}/?op=all&field=p434").text.count('title="Proved for all inputs"')

    def timed(image):
        return [check(image=image), *(result(100, op=op, image=image) for op in ("fp_mul", "fp_inv"))]

    proofs = [
        check("pass", suite="prove", op="fp_mul", image="a" * 64),
        check("skip", suite="prove", op="fp_inv", image="a" * 64),
        check("skip", suite="prove", image="a" * 64),
    ]
    with serving(cluster.create()) as lab:
        lab.client.submit(nightly(0, *timed("a" * 64), *proofs))
        assert marks() == 1
        lab.client.submit(nightly(1, *timed("b" * 64)))
        assert marks() == 0
