"""Training and measuring see enlarged and padded frames as the sensor did."""

import cv2
import numpy as np

from benchmarks import alterations
from pitviper.data import open_dataset
from pitviper.data.sensor import as_sensor_saw
from tests.conditioning.test_stage import sky


def yolo_set(folder, pixels, box_xyxy):
    folder.mkdir()
    cv2.imwrite(str(folder / "a.png"), pixels)
    left, top, right, bottom = np.divide(box_xyxy, pixels.shape[::-1] * 2)
    (folder / "a.txt").write_text(f"0 {(left + right) / 2} {(top + bottom) / 2} {right - left} {bottom - top}\n")
    (folder / "classes.txt").write_text("drone\n")
    return open_dataset(folder)


def test_frames_and_boxes_go_back_to_the_sensors_pixels(tmp_path):
    padded, _ = alterations.enlarged(sky(), None, (960, 768), padded_wh=(1280, 768), codec=None)
    dataset = as_sensor_saw(yolo_set(tmp_path / "padded", padded, [160 + 3 * 196, 3 * 66, 160 + 3 * 206, 3 * 74]))
    assert dataset.samples[0].size_wh == (320, 256)
    np.testing.assert_allclose(dataset.samples[0].boxes_xyxy, [[196, 66, 206, 74]], atol=0.01)
    assert np.abs(dataset.frame(0).astype(int) - sky()).mean() < 1.5


def test_a_clean_dataset_is_itself(tmp_path):
    dataset = yolo_set(tmp_path / "clean", sky(), [196, 66, 206, 74])
    assert as_sensor_saw(dataset) is dataset
