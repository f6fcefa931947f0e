import pytest

from ogive import InputError
from ogive.content.markup import from_html, media_names, render
from ogive.irt.media import MediaFile

FILES = {"art/right answer.png": MediaFile("ab12"), "bell.mp3": MediaFile("cd34")}


def html(source):
    return render(source, FILES).html


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("*not* **so**", "<em>not</em> <strong>so</strong>"),
        ("- a\n- b", "<li>b</li>"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "<td>2</td>"),
        ("> 5", "&gt; 5"),
        ("1990.", "1990."),
        ("2*3*4, a*b*c, (1+2)*(3+4)*5, 2**3**4", "2*3*4, a*b*c, (1+2)*(3+4)*5, 2**3**4"),
        ("*f*(x), *n*th, un**t**ie", "<em>f</em>(x), <em>n</em>th, un<strong>t</strong>ie"),
        ("a<b and b>c, List<String>", "a&lt;b and b&gt;c, List&lt;String&gt;"),
        ("a <B>b</B><br>c", "a <b>b</b><br>c"),
        ("![A square](art/right answer.png)", '<img src="media/ab12" alt="A square">'),
        ("It costs $5 and then $10.", "It costs $5 and then $10."),
        (r"\$x\$ and `$y$`", "$x$ and <code>$y$</code>"),
        (r"$\frac{1}{2}$", "<mfrac><mn>1</mn><mn>2</mn></mfrac>"),
        (r"\(a*b*c_1\)", "<msub><mi>c</mi><mn>1</mn></msub>"),
        ("Solve\n$$\nx^2\n$$", '<math display="block">'),
        (r"so \[x\] is", '<math display="block">'),
        ("a <math><mo>*</mo><mi>x</mi><mo>*</mo></math>", "<mo>*</mo><mi>x</mi><mo>*</mo>"),
    ],
)
def test_markdown_and_formulas(source, part):
    assert part in html(source)


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        '<a href="javascript:alert(1)">x</a> [y](https://alert.example)',
        "<svg onload=alert(1)><script>alert(1)</script></svg>",
        '<iframe src="https://alert.example"></iframe>',
        '<p style="background: url(https://alert.example/a)" id="alert">x</p>',
        '<math href="javascript:alert(1)"><mi onclick="alert(1)">x</mi></math>',
        "<!-- alert: the key is 2 -->",
    ],
)
def test_nothing_that_runs_or_loads_survives(source):
    assert "alert" not in html(source)


def test_media_go_by_their_digests():
    source = "![A square](art/right%20answer.png) ![A bell](./bell.mp3)"
    rendered = render(source, FILES)
    assert '<img src="media/ab12" alt="A square">' in rendered.html
    assert '<audio src="media/cd34" aria-label="A bell" controls="">' in rendered.html
    assert rendered.media == {"ab12": "image/png", "cd34": "audio/mpeg"}
    assert list(media_names(source)) == list(FILES)
    [warning] = render('<img src="art/right answer.png">', FILES).warnings
    assert "no alternative text" in warning


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("![a](https://example.org/a.png)", "not in the bank's folder"),
        ("![a](art/../../a.png)", "not in the bank's folder"),
        ("![a](gone.png)", "gone.png was not found"),
        ("![a](my file (1).png)", r"my file \(1\).png was not found"),
        ("![a](bank.csv)", "must be one of .gif"),
        (r"$\foo$", "Unknown command"),
        ("x" * 100_001, "the limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_shown_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        html(source)


def test_html_from_elsewhere_keeps_its_meaning():
    shown = html(from_html("<p>$a$ *b*\r\n\r\n\\(x&lt;2\\)</p><pre>\\(y\\)\n\n    z</pre>"))
    assert "$a$ *b*" in shown
    assert "<mi>x</mi><mo>&lt;</mo>" in shown
    assert "<pre>\\(y\\)\n\n    z</pre>" in shown


def test_the_same_wording_shows_each_version_its_own_file():
    source = "![A bell](bell.mp3)"
    for digest in ("aa11", "bb22"):
        assert f'src="media/{digest}"' in render(source, {"bell.mp3": MediaFile(digest)}).html
    with pytest.raises(InputError, match="was not found"):
        render(source, {})


def test_the_terminal_gets_text():
    source = r"Is $\frac12$ *not* ![a bell](bell.mp3)?"
    assert render(source, FILES).text == r"Is \frac12 *not* [sound bell.mp3: a bell]?"
