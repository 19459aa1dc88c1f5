from io import BytesIO
from random import Random

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from agent_runner.exam.bare import bare
from qagym.tasks import Content

SECRET = "zq-caption"


def saved(mode, kind, **settings):
    picture = Image.frombytes(mode, (70, 50), Random(1).randbytes(70 * 50 * len(mode)))
    exif, text = Image.Exif(), PngInfo()
    exif[0x010E] = SECRET
    text.add_text("Description", SECRET)
    text.add_itxt("XML:com.adobe.xmp", SECRET)
    said = {"pnginfo": text} if kind == "png" else {"comment": SECRET, "xmp": SECRET.encode()}
    picture.save(file := BytesIO(), kind, exif=exif, **said, **settings)
    return Content(f"image/{kind}", file.getvalue() + SECRET.encode())


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("png", {}),
        ("jpeg", {}),
        ("jpeg", {"progressive": True}),
        ("jpeg", {"restart_marker_blocks": 2}),
        ("jpeg", {"keep_rgb": True, "subsampling": 0}),
    ],
)
def test_the_pixels_stay_and_nothing_that_the_file_said(mode, kind, settings):
    whole = saved(mode, kind, **settings)
    left = bare(whole)
    assert whole.data.count(SECRET.encode()) == 4 and SECRET.encode() not in left.data
    assert Image.open(BytesIO(left.data)).tobytes() == Image.open(BytesIO(whole.data)).tobytes()
    assert bare(left) == left


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_a_file_that_is_cut_short_anywhere_still_tells_nothing(kind):
    whole = saved("L", kind)
    for size in range(0, len(whole.data), 7):
        assert SECRET.encode() not in bare(whole._replace(data=whole.data[:size])).data
