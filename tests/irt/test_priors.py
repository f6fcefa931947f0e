import pytest

from ogive import InputError, Normal


@pytest.mark.parametrize(
    ("mean", "sd", "covariance"),
    [
        (50, 10, [[100]]),
        ([0, 1], 2, [[4, 0], [0, 4]]),
        (None, [1, 3], [[1, 0], [0, 9]]),
        ([[0], [1]], [[1], [2]], [[[1]], [[4]]]),
    ],
)
def test_a_normal_prior_takes_standard_deviations(mean, sd, covariance):
    assert Normal(mean, sd=sd).covariance.tolist() == covariance


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"sd": -1}, "must be above 0"),
        ({"sd": 1, "covariance": 1}, "not both"),
        ({"mean": [0, 0], "sd": [1, 1, 1]}, "mean has 2"),
    ],
)
def test_bad_standard_deviations_are_refused(given, complaint):
    with pytest.raises(InputError, match=complaint):
        Normal(**given)


@pytest.mark.parametrize(
    ("mean", "sd", "last"), [([[0], [1], [2]], [[3]], (2, 3)), ([[5]], [[1], [2], [3]], (5, 3))]
)
def test_one_row_beside_many_is_for_everyone(mean, sd, last):
    prior = Normal(mean, sd=sd)
    taken = prior.take([2])
    assert (prior.people, taken.mean.item(), taken.sd.item()) == (3, *last)
