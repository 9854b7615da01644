from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from formats.made import dicom
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

import ossa
from ossa import Annotation, InputError, Shape
from ossa.formats.media import Media

PIXELS = np.arange(3 * 16 * 20, dtype=np.uint16).reshape(3, 16, 20) * 4
BUNDLED = Path(pydicom.__file__).parent / "data" / "test_files"
PATIENT = {"PatientName": "Secret^Name", "PatientID": "SECRET42", "PatientBirthDate": "19470321"}
LOSSLESS = {
    uid.JPEGLosslessSV1: partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, reversible=True, codecformat="j2k"),
    uid.ImplicitVRLittleEndian: None,
}


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_compressed_frames_without_an_extension(tmp_path, syntax):
    video = Media().video(dicom(tmp_path / "IM0001", PIXELS, syntax=syntax, encode=LOSSLESS[syntax], FrameTime=4))
    assert_array_equal(list(video.at([2, 0, 1])), PIXELS[[2, 0, 1]])
    assert video.header.rate == 250


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ({}, [0, 4095]),
        ({"PhotometricInterpretation": "MONOCHROME1"}, [4095, 0]),
        ({"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"}, [4095, 0]),
        ({"RescaleSlope": -1, "RescaleIntercept": 4095}, [4095, 0]),
    ],
)
def test_polarity_is_corrected_exactly_once(tmp_path, elements, expected):
    path = dicom(tmp_path / "a.dcm", np.array([[0xF000, 4095]], np.uint16), **elements)
    assert Media().picture(path).pixels.tolist() == [expected]


def test_signed_values_survive_jpeg(tmp_path):
    pixels = PIXELS[0].astype(np.int16) - 600

    def encode(frame):
        return LOSSLESS[uid.JPEGLosslessSV1](frame.view(np.uint16) & 0xFFF)

    path = dicom(tmp_path / "a.dcm", pixels, syntax=uid.JPEGLosslessSV1, encode=encode)
    assert_array_equal(Media().picture(path).pixels, pixels)


IMAGER = {"ImagerPixelSpacing": [0.15, 0.15]}
FACTOR = {"EstimatedRadiographicMagnificationFactor": 1.25}


@pytest.mark.parametrize(
    ("elements", "gap", "words"),
    [
        (IMAGER, 4.5, "at the detector"),
        (IMAGER | {"PixelSpacing": [0.15, 0.15]}, 4.5, "at the detector"),
        (IMAGER | {"EstimatedRadiographicMagnificationFactor": 1}, 4.5, "at the detector"),
        (IMAGER | FACTOR, 3.6, "magnification 1.25"),
        (IMAGER | FACTOR | {"PixelSpacing": [0, 0]}, 3.6, "magnification 1.25"),
        (IMAGER | {"DistanceSourceToDetector": 1000, "DistanceSourceToPatient": 800}, 3.6, "distances"),
        (IMAGER | FACTOR | {"PixelSpacing": [0.12, 0.12]}, 3.6, "corrected by the device"),
        (FACTOR | {"PixelSpacing": [0.12, 0.12], "PixelSpacingCalibrationType": "FIDUCIAL"}, 3.6, "fiducial"),
        ({"PixelSpacing": [0.15, 0.15]}, 4.5, "magnification unknown"),
        ({"NominalScannedPixelSpacing": [0.15, 0.15]}, 4.5, "on the film"),
    ],
)
def test_a_gap_of_thirty_pixels_and_where_its_scale_came_from(tmp_path, elements, gap, words):
    header = Media().header(dicom(tmp_path / "a.dcm", PIXELS[0], **elements))
    assert_allclose(np.multiply(header.spacing, 30), gap)
    assert words in header.scale_source


def test_spacing_is_rows_first_and_never_made_up(tmp_path):
    header = Media().header(dicom(tmp_path / "a.dcm", PIXELS[0], PixelSpacing=[0.2, 0.1], ImageLaterality="L"))
    assert (header.size, header.spacing, header.side) == ((20, 16), (0.1, 0.2), "left")
    header = Media().header(dicom(tmp_path / "a.dcm", PIXELS[0], PixelSpacing=[0, 0], PixelAspectRatio=[4, 3]))
    assert (header.spacing, header.scale_source, header.aspect, header.side) == (None, "", 4 / 3, "")


@pytest.mark.parametrize("kind", ["", "_RLE", "_bigendian", "_jp2klossless", "_jpeg_ls_lossless"])
def test_one_real_picture_in_five_encodings(kind):
    assert Media().picture(BUNDLED / f"MR_small{kind}.dcm").pixels.sum() == 2125338


def test_real_radiograph_and_twelve_bit_jpeg():
    picture = Media().picture(BUNDLED / "dicomdirtests/77654033/CR1/6154")
    assert ((4095 - picture.pixels).sum(), picture.spacing) == (646091, (0.1, 0.1))
    assert Media().picture(BUNDLED / "JPGExtended.dcm").pixels.max() == 264


def test_a_file_without_the_preamble(tmp_path, save):
    whole = dicom(tmp_path / "a.dcm", PIXELS[0], syntax=uid.ImplicitVRLittleEndian).read_bytes()
    for start in (132, whole.index(b"\x08\x00\x16\x00")):
        assert_array_equal(Media().picture(save("old", whole[start:])).pixels, PIXELS[0])


def test_nothing_about_the_patient_reaches_an_output(tmp_path, run):
    film = dicom(tmp_path / "a.dcm", PIXELS[0], PixelSpacing=[0.2, 0.2], **PATIENT)
    rims = [Shape(name, "open", [[1, y], [9, y + 1], [18, y]]) for name, y in (("femur", 4), ("tibia", 9))]
    ossa.write_labels([Annotation(film, rims)], points := tmp_path / "points.csv")
    out = tmp_path / "out"
    results = [run("measure", points, "-o", out / "widths.csv", "--report", out / "report.html")]
    results += [run("convert", points, out / name, "--to", name) for name in ("labelme", "pts", "tps")]
    assert [status for status, _ in results] == [0] * 4
    texts = [printed for _, printed in results] + [path.read_text("utf-8") for path in out.rglob("*") if path.is_file()]
    assert not [text for text in texts for secret in PATIENT.values() if secret in text]


def test_a_parser_is_not_quoted(tmp_path):
    path = dicom(tmp_path / "a.dcm", PIXELS[0], FrameTime="123456", **PATIENT)
    path.write_bytes(path.read_bytes().replace(b"123456", b"Secret"))
    with pytest.raises(InputError) as refusal:
        Media().picture(path)
    assert "Secret" not in str(refusal.value)
