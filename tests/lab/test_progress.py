import pytest

from voxgate.lab.progress import in_parallel
from voxgate.runtime.compute import cpu_limit


def test_results_keep_their_order_and_few_jobs_are_drawn_ahead():
    drawn = []

    def jobs():
        for number in range(1000):
            drawn.append(number)
            yield number, 2

    for index, square in enumerate(in_parallel(pow, jobs())):
        assert square == index**2
        assert len(drawn) <= index + 1 + 2 * cpu_limit()
    assert len(drawn) == 1000


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(divmod, [(1, 1), (1, 0), (1, 1)]))
