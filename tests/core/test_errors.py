from pathlib import Path

import pytest

from pitviper.errors import InputError, as_user_error


@pytest.mark.parametrize(
    "address", ["rtsp://admin:Xyzzy@camera/a", "https://:Xy/zz@y@camera:8/a", "s3://a@b.c:Xyzzy@camera"]
)
def test_no_message_shows_a_password_in_an_address(address):
    for place in (address, Path(address), Path(address).absolute()):
        for error in (InputError(f"{place}: wrong"), as_user_error(FileNotFoundError(2, "No such file", str(place)))):
            assert "Xy" not in str(error)
            assert "...@camera" in str(error)


@pytest.mark.parametrize(
    "text", ["expected rtsp://USER:PASSWORD@HOST", "s3://bucket/a:b@2x.png", "http://a:1/ and mAP@50"]
)
def test_other_messages_stay_as_they_are(text):
    assert str(InputError(text)) == text
