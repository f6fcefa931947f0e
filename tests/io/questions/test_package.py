"""An export stays within its limits and its folder."""

import pytest

from ogive import InputError, read_bank
from tests.io.questions.test_qti import PNG, SINGLE, choices, declared, item


def showing(address):
    return item(f'<img src="{address}" alt="x"/>' + choices(), declared("A"))


def test_no_file_outside_the_exports_folder_is_read(convert, tmp_path):
    (outside := tmp_path / "private.png").write_bytes(PNG)
    (folder := tmp_path / "export").mkdir()
    (folder / "link.png").symlink_to(outside)
    for address in ("../private.png", "%2E%2E/private.png", outside, outside.as_uri(), "link.png"):
        (folder / "item.xml").write_text(showing(address))
        packed = {"item.xml": showing(address), "../private.png": PNG}
        for source in (folder / "item.xml", folder, packed):
            assert convert(source).status == 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_never_expanded(convert, tmp_path, encoding):
    (tmp_path / "private.txt").write_text("secret")
    for entity in ('"text"', f'SYSTEM "{(tmp_path / "private.txt").as_uri()}"'):
        xml = f"<!DOCTYPE assessmentItem [<!ENTITY e {entity}>]>" + SINGLE.replace("A!", "&e;")
        found = convert(xml.encode(encoding))
        assert (found.status, "XML entities" in found.messages) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_xml_is_read_in_its_own_encoding(convert, encoding):
    start = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    assert (
        convert((start + SINGLE.replace("A!", "é")).encode(encoding)).question().options[0] == "é"
    )


@pytest.mark.parametrize("start", ['<?xml version="1.0" encoding="utf-16"?>', "\ufeff\r\n<?xml?>"])
def test_utf8_is_read_after_a_false_start(convert, start):
    start = start.replace("<?xml?>", '<?xml version="1.0"?>')
    assert convert(start + SINGLE.replace("A!", "é")).question().options[0] == "é"


def test_a_folder_finds_its_files_as_windows_would(convert, tmp_path):
    (folder := tmp_path / "export" / "Media").mkdir(parents=True)
    (folder / "CAFE\u0301.PNG").write_bytes(PNG)
    (folder.parent / "item.xml").write_text(showing("media\\café.png"), "utf-8")
    assert len(convert(folder.parent).design.bank.media) == 1
    (bank := folder.parent / "bank.csv").write_text(
        "id,format,text\nq,markdown,![x](media\\café.png)", "utf-8"
    )
    assert read_bank(bank).media["media/café.png"].read() == PNG


def test_an_archive_need_not_say_that_its_names_are_utf8(convert, tmp_path):
    convert({"a.xml": showing("é.png"), "XX.png": PNG})
    path = tmp_path / "export.zip"
    path.write_bytes(path.read_bytes().replace(b"XX.png", "é.png".encode()))
    assert len(convert(path).design.bank.media) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"a.xml": SINGLE, "filler": b" " * 2**25}, "unpacks to over 32 MB"),
        ("<quiz>" + "<a>" * 150 + "</a>" * 150 + "</quiz>", "100 levels deep"),
        ("<quiz>" + "<a/>" * 2000 + "</quiz>", "more than 1,000 tags"),
        ({f"{n}.txt": "" for n in range(20)}, "more than 10 files"),
        (SINGLE[:-20], "not well-formed XML"),
        ("<quiz/>", "holds no question in QTI"),
        ({"notes.txt": "?"}, "holds no question in QTI"),
    ],
    ids=["packed", "deep", "tags", "files", "cut short", "empty", "other"],
)
def test_an_export_past_a_limit_or_with_no_questions_is_refused(
    convert, monkeypatch, source, message
):
    monkeypatch.setattr("ogive.io.questions.package.MAX_TAGS", 1000)
    monkeypatch.setattr("ogive.io.questions.package.MAX_FILES", 10)
    found = convert(source)
    assert (found.status, message in found.messages) == (2, True)


def test_a_damaged_archive_is_refused(convert, tmp_path):
    convert({"a.xml": SINGLE})
    (path := tmp_path / "export.zip").write_bytes(path.read_bytes()[:-30])
    assert "not a whole zip archive" in convert(path).messages


def test_importing_again_gives_the_same_bank(convert):
    files = {"a.xml": showing("a.png"), "a.png": PNG, "__MACOSX/._a.xml": b"\0\5"}
    first, second = convert(files), convert(files)
    assert first.design.bank.fingerprint == second.design.bank.fingerprint
    assert second.messages == "Questions imported as trial items: 1. Media files: 1.\n"


def test_standard_output_takes_a_bank_but_no_media(ogive, save):
    path = save(SINGLE, "item.xml")
    assert read_bank(ogive("convert", path, "--to", "ogive")[1].encode()).ids == ("q",)
    assert "Give only --to ogive" in ogive("convert", path, "--to", "mirt")[2]
    with pytest.raises(InputError, match="ogive convert"):
        read_bank(path)
    save(PNG, "a.png")
    assert "Give --out" in ogive("convert", save(showing("a.png"), "item.xml"))[2]
