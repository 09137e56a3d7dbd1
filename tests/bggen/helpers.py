import cv2
import numpy as np


def landscape(seed, size_wh=(320, 240)):
    """An RGB stand-in for a photo: blue sky over dark, rough hills. Also where its sky is."""
    rng = np.random.default_rng(seed)
    width, height = size_wh
    rows = np.linspace(0, 1, height)[:, None]
    sky = rows < np.interp(np.linspace(0, 1, width), np.linspace(0, 1, 9), rng.uniform(0.4, 0.75, 9))
    patches = cv2.resize(rng.uniform(-30, 30, (8, 10)), size_wh, interpolation=cv2.INTER_CUBIC)
    land = np.array([70, 85, 40]) + (patches + rng.normal(0, 10, sky.shape))[..., None]
    rgb = np.where(sky[..., None], np.array([110, 150, 220]) + 40 * rows[..., None], land)
    return np.clip(rgb, 0, 255).astype(np.uint8), sky


def jpeg(rgb, quality=92):
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def photo_folder(folder, count):
    folder.mkdir()
    for index in range(count):
        (folder / f"{index}.jpg").write_bytes(jpeg(landscape(index)[0]))
    return folder
