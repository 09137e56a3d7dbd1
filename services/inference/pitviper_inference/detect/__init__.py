"""The `detect` command: frames of files in, and lines, drawings and MOT files out.

`--json` prints one line for each frame. Frames count from 0, and boxes are in pixels. With `--track`, each detection
has a `track_id`, each line has `events`, and the rows of alarms go to stderr:

    {"source": "a.mp4", "frame": 2,
     "detections": [{"label": "drone", "score": 0.8, "box_xyxy": [1, 2, 9, 8], "track_id": 1}],
     "events": [{"kind": "started", "track_id": 1, "label": "drone", "score": 0.8, "box_xyxy": [1, 2, 9, 8],
                 "time_s": 0.067, "duration_s": 0.067}]}

Ids count from 1, and none is used twice in one command. Every `started` has one `ended`. When a track's label changes,
it ends and starts again under the same id. A frame in which a target is missed has no row for it. A recording is a
video, a dataset's sequence, or the images of one folder in natural order.

`--out NAME.mp4` writes one H.264 video, whose size the first frame sets, and which shows stills at 10 a second. A
folder gets a PNG for each image and an MP4 for each video. Outputs appear only when they are whole, and never replace a
source or lie inside one. With `--state`, a second run of the same files and model doubles nothing, and an entry's
`started_s` is when `detect` read it.
"""
