"""What each plot draws, against the textbook formulas."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import chi2, multivariate_normal, norm

import ogive
from ogive.reports import plots


@pytest.fixture
def draw():
    def draw(plot, *arguments, **keywords):
        ax = Figure().subplots()
        assert plot(*arguments, **keywords, ax=ax) is ax
        ax.figure.savefig(io.BytesIO(), format="svg")
        return ax

    return draw


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def sat(design):
    return design.run(lambda item: int(item[-1]) % 2, seed=1)


def likelihood(session, theta):
    bank = session.design.bank
    items = bank.positions(answer.item for answer in session.answers)
    right = expit(theta @ bank.slopes[items].T + bank.intercepts[items, 0])
    return np.where([answer.response for answer in session.answers], right, 1 - right).prod(axis=-1)


def test_item_curves_and_information(draw, bank):
    a, d = bank.slopes[:, 0], bank.intercepts[:, 0]
    x, y = draw(plots.item_curves, bank, ["i03", "i07"]).lines[1].get_data()
    right = expit(np.outer(x, a) + d)
    information = a**2 * right * (1 - right)
    assert y == pytest.approx(right[:, 7])
    assert draw(plots.item_information, bank, "i03").lines[0].get_ydata() == pytest.approx(
        information[:, 3]
    )
    assert draw(plots.test_information, bank).lines[0].get_ydata() == pytest.approx(
        information.sum(1)
    )
    assert len(draw(plots.item_curves, bank).lines) == 60


def test_category_curves(draw):
    bank = ogive.Bank([1.5, 1], [[1, -1], [0, np.nan]], models=["graded", "logistic"])
    low, middle, high = draw(plots.category_curves, bank, "1").lines
    x = low.get_xdata()
    assert middle.get_ydata() == pytest.approx(expit(1.5 * x + 1) - expit(1.5 * x - 1))
    expected = draw(plots.item_curves, bank, "1").lines[0].get_ydata()
    assert expected == pytest.approx(middle.get_ydata() + 2 * high.get_ydata())
    assert len(draw(plots.category_curves, bank, "2").lines) == 2


def test_likelihood_posterior_and_path_in_one_trait(draw, design):
    session = sat(design)
    x, y = draw(plots.likelihood, session).lines[0].get_data()
    curve = likelihood(session, x[:, None])
    assert y == pytest.approx(curve / curve.max())
    density = curve * norm.pdf(x)
    drawn = draw(plots.posterior, session).lines[0].get_ydata()
    assert drawn == pytest.approx(density / np.trapezoid(density, x))
    pairs = [answer[:2] for answer in session.answers]
    steps = [ogive.Session.from_answers(design, pairs[:n]) for n in range(len(pairs) + 1)]
    ax = draw(plots.path, session, 0.5)
    assert ax.lines[0].get_ydata() == pytest.approx([step.theta[0] for step in steps], abs=1e-6)
    band = ax.collections[0].get_paths()[0].vertices
    assert np.ptp(band[band[:, 0] == len(pairs), 1]) == pytest.approx(2 * session.se[0])


def test_a_marginal_posterior_matches_brute_force(draw, two_traits):
    session, other = sat(two_traits), np.linspace(-6, 6, 241)
    x, y = draw(plots.posterior, session, trait="numeric").lines[0].get_data()
    theta = np.stack(np.meshgrid(other, x), axis=-1)
    prior = multivariate_normal(cov=two_traits.prior.covariance).pdf(theta)
    density = (likelihood(session, theta) * prior).sum(axis=1)
    assert y == pytest.approx(density / np.trapezoid(density, x), abs=0.01)


def test_ellipses_hold_the_stated_share(draw, two_traits):
    session = sat(two_traits)
    outline = draw(plots.ellipses, session.scores, ("numeric", "verbal"), level=0.9).lines[0]
    offsets = outline.get_xydata()[:, ::-1] - session.theta
    distances = (offsets @ np.linalg.inv(session.covariance) * offsets).sum(axis=1)
    assert distances == pytest.approx(chi2.ppf(0.9, 2))
    assert labels(draw(plots.ellipses, session))[::3] == ["after 0 items", "after 8 items"]


def test_study_plots_draw_the_rows(draw, design):
    study = ogive.simulate(design, theta=np.repeat([-1.0, 0, 1.5], 100))
    errors = (study.theta - study.true_theta).reshape(3, 100)
    x, y = draw(plots.conditional_error, study).lines[0].get_data()
    assert (x, y) == (
        pytest.approx([-1, 0, 1.5]),
        pytest.approx(np.sqrt(np.mean(errors**2, axis=1))),
    )
    bias = draw(plots.conditional_error, study, "bias").lines[0].get_ydata()
    assert bias == pytest.approx(errors.mean(axis=1))
    end = draw(plots.error_by_length, study).lines[0].get_xydata()[-1]
    assert end == pytest.approx([study.length.mean(), np.sqrt(np.mean(errors**2))])
    uses = np.bincount(study.items[study.items >= 0], minlength=60)
    assert draw(plots.exposure, study).lines[0].get_ydata()[:60] == pytest.approx(
        np.sort(uses)[::-1] / 300
    )
    shares = np.bincount(study.length)[study.length.min() :] / 300
    assert draw(plots.lengths, study).patches[0].get_data().values == pytest.approx(shares)


def test_names_are_never_taken_for_markup(draw, two_traits):
    names = [r"$\frac$", "_hidden"]
    found = ogive.compare(dict.fromkeys(names, two_traits), 50)
    for plot in (plots.error_by_length, plots.exposure):
        assert labels(draw(plot, found)) == [r"\$\frac\$", "_hidden"]
    assert len(labels(draw(plots.conditional_error, found))) == 4
    bank = ogive.Bank([[1, 0], [0, 1]], [0, 0], ids=names, traits=[r"$\sqrt$", "b"])
    for plot in (plots.item_curves, plots.item_information, plots.test_information):
        draw(plot, bank)
    draw(plots.category_curves, bank, names[0])


def test_without_axes_a_plot_makes_its_own(bank):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    assert plots.test_information(bank) is pyplot.gca()
    pyplot.close("all")


def test_plots_say_what_they_cannot_draw(draw, design):
    replay = ogive.simulate(design, responses=np.ones((3, 60)))
    for message, plot, *arguments in [
        ("two traits", plots.ellipses, sat(design)),
        ("not in the bank", plots.category_curves, design.bank, "i99"),
        ("a replay has none", plots.conditional_error, replay, "bias"),
        ("Did you mean 'rmse'", plots.conditional_error, replay, "rsme"),
        ("whole study", plots.error_by_length, replay.take(np.arange(2))),
    ]:
        with pytest.raises(ogive.InputError, match=message):
            draw(plot, *arguments)
