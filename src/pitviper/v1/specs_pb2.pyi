from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AnalyzeSpec(_message.Message):
    __slots__ = ("features", "embedder", "frame_sample", "crop_sample", "sweep_sample", "frame_px", "crop_px", "sweep_px", "kdd_subsets", "kdd_subset_size", "seed", "names", "cleared")
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    EMBEDDER_FIELD_NUMBER: _ClassVar[int]
    FRAME_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    CROP_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    SWEEP_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    FRAME_PX_FIELD_NUMBER: _ClassVar[int]
    CROP_PX_FIELD_NUMBER: _ClassVar[int]
    SWEEP_PX_FIELD_NUMBER: _ClassVar[int]
    KDD_SUBSETS_FIELD_NUMBER: _ClassVar[int]
    KDD_SUBSET_SIZE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    features: bool
    embedder: str
    frame_sample: int
    crop_sample: int
    sweep_sample: int
    frame_px: int
    crop_px: int
    sweep_px: _containers.RepeatedScalarFieldContainer[int]
    kdd_subsets: int
    kdd_subset_size: int
    seed: int
    names: _containers.RepeatedScalarFieldContainer[str]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, features: _Optional[bool] = ..., embedder: _Optional[str] = ..., frame_sample: _Optional[int] = ..., crop_sample: _Optional[int] = ..., sweep_sample: _Optional[int] = ..., frame_px: _Optional[int] = ..., crop_px: _Optional[int] = ..., sweep_px: _Optional[_Iterable[int]] = ..., kdd_subsets: _Optional[int] = ..., kdd_subset_size: _Optional[int] = ..., seed: _Optional[int] = ..., names: _Optional[_Iterable[str]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class AssetSettings(_message.Message):
    __slots__ = ("mesh_share", "span_m", "part_rise_k", "surface_rise_k", "cleared")
    class PartRiseKEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Range
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...
    class SurfaceRiseKEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Range
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...
    MESH_SHARE_FIELD_NUMBER: _ClassVar[int]
    SPAN_M_FIELD_NUMBER: _ClassVar[int]
    PART_RISE_K_FIELD_NUMBER: _ClassVar[int]
    SURFACE_RISE_K_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    mesh_share: float
    span_m: float
    part_rise_k: _containers.MessageMap[str, Range]
    surface_rise_k: _containers.MessageMap[str, Range]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, mesh_share: _Optional[float] = ..., span_m: _Optional[float] = ..., part_rise_k: _Optional[_Mapping[str, Range]] = ..., surface_rise_k: _Optional[_Mapping[str, Range]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class Augmentation(_message.Message):
    __slots__ = ("zoom", "zoom_share", "upside_down_share", "gain", "gamma", "blur", "noise_levels", "still_share", "misalignment_px", "ground_share", "ground_levels", "pasted_share", "overlay_share")
    ZOOM_FIELD_NUMBER: _ClassVar[int]
    ZOOM_SHARE_FIELD_NUMBER: _ClassVar[int]
    UPSIDE_DOWN_SHARE_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    BLUR_FIELD_NUMBER: _ClassVar[int]
    NOISE_LEVELS_FIELD_NUMBER: _ClassVar[int]
    STILL_SHARE_FIELD_NUMBER: _ClassVar[int]
    MISALIGNMENT_PX_FIELD_NUMBER: _ClassVar[int]
    GROUND_SHARE_FIELD_NUMBER: _ClassVar[int]
    GROUND_LEVELS_FIELD_NUMBER: _ClassVar[int]
    PASTED_SHARE_FIELD_NUMBER: _ClassVar[int]
    OVERLAY_SHARE_FIELD_NUMBER: _ClassVar[int]
    zoom: float
    zoom_share: float
    upside_down_share: float
    gain: float
    gamma: float
    blur: float
    noise_levels: float
    still_share: float
    misalignment_px: float
    ground_share: float
    ground_levels: float
    pasted_share: float
    overlay_share: float
    def __init__(self, zoom: _Optional[float] = ..., zoom_share: _Optional[float] = ..., upside_down_share: _Optional[float] = ..., gain: _Optional[float] = ..., gamma: _Optional[float] = ..., blur: _Optional[float] = ..., noise_levels: _Optional[float] = ..., still_share: _Optional[float] = ..., misalignment_px: _Optional[float] = ..., ground_share: _Optional[float] = ..., ground_levels: _Optional[float] = ..., pasted_share: _Optional[float] = ..., overlay_share: _Optional[float] = ...) -> None: ...

class BackgroundsSpec(_message.Message):
    __slots__ = ("count", "seed", "width", "height")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    count: int
    seed: int
    width: int
    height: int
    def __init__(self, count: _Optional[int] = ..., seed: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ...) -> None: ...

class BoxStyle(_message.Message):
    __slots__ = ("scale_x", "scale_y", "margin_x_px", "margin_y_px", "shift_x_px", "shift_y_px", "scatter")
    SCALE_X_FIELD_NUMBER: _ClassVar[int]
    SCALE_Y_FIELD_NUMBER: _ClassVar[int]
    MARGIN_X_PX_FIELD_NUMBER: _ClassVar[int]
    MARGIN_Y_PX_FIELD_NUMBER: _ClassVar[int]
    SHIFT_X_PX_FIELD_NUMBER: _ClassVar[int]
    SHIFT_Y_PX_FIELD_NUMBER: _ClassVar[int]
    SCATTER_FIELD_NUMBER: _ClassVar[int]
    scale_x: float
    scale_y: float
    margin_x_px: float
    margin_y_px: float
    shift_x_px: float
    shift_y_px: float
    scatter: float
    def __init__(self, scale_x: _Optional[float] = ..., scale_y: _Optional[float] = ..., margin_x_px: _Optional[float] = ..., margin_y_px: _Optional[float] = ..., shift_x_px: _Optional[float] = ..., shift_y_px: _Optional[float] = ..., scatter: _Optional[float] = ...) -> None: ...

class CalibrateSpec(_message.Message):
    __slots__ = ("seed", "max_frames", "scenes", "iterations")
    SEED_FIELD_NUMBER: _ClassVar[int]
    MAX_FRAMES_FIELD_NUMBER: _ClassVar[int]
    SCENES_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    seed: int
    max_frames: int
    scenes: int
    iterations: int
    def __init__(self, seed: _Optional[int] = ..., max_frames: _Optional[int] = ..., scenes: _Optional[int] = ..., iterations: _Optional[int] = ...) -> None: ...

class CameraProfile(_message.Message):
    __slots__ = ("focal_length_mm", "pixel_pitch_um", "blur_px", "glow", "defocus_share", "defocus_px", "vignetting_share", "vignetting_k", "noise_mk", "fixed_pattern", "stripes", "dead_pixels_share", "raw_share", "flatten_share", "flatten", "flatten_radius", "tail_cut_percent", "max_gain_grey_per_k", "equalisation", "plateau", "detail", "gamma", "black_level", "white_level", "gain_damping_s", "overlay_share", "video_share", "jpeg_share", "quality", "key_frame_interval_s")
    FOCAL_LENGTH_MM_FIELD_NUMBER: _ClassVar[int]
    PIXEL_PITCH_UM_FIELD_NUMBER: _ClassVar[int]
    BLUR_PX_FIELD_NUMBER: _ClassVar[int]
    GLOW_FIELD_NUMBER: _ClassVar[int]
    DEFOCUS_SHARE_FIELD_NUMBER: _ClassVar[int]
    DEFOCUS_PX_FIELD_NUMBER: _ClassVar[int]
    VIGNETTING_SHARE_FIELD_NUMBER: _ClassVar[int]
    VIGNETTING_K_FIELD_NUMBER: _ClassVar[int]
    NOISE_MK_FIELD_NUMBER: _ClassVar[int]
    FIXED_PATTERN_FIELD_NUMBER: _ClassVar[int]
    STRIPES_FIELD_NUMBER: _ClassVar[int]
    DEAD_PIXELS_SHARE_FIELD_NUMBER: _ClassVar[int]
    RAW_SHARE_FIELD_NUMBER: _ClassVar[int]
    FLATTEN_SHARE_FIELD_NUMBER: _ClassVar[int]
    FLATTEN_FIELD_NUMBER: _ClassVar[int]
    FLATTEN_RADIUS_FIELD_NUMBER: _ClassVar[int]
    TAIL_CUT_PERCENT_FIELD_NUMBER: _ClassVar[int]
    MAX_GAIN_GREY_PER_K_FIELD_NUMBER: _ClassVar[int]
    EQUALISATION_FIELD_NUMBER: _ClassVar[int]
    PLATEAU_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    BLACK_LEVEL_FIELD_NUMBER: _ClassVar[int]
    WHITE_LEVEL_FIELD_NUMBER: _ClassVar[int]
    GAIN_DAMPING_S_FIELD_NUMBER: _ClassVar[int]
    OVERLAY_SHARE_FIELD_NUMBER: _ClassVar[int]
    VIDEO_SHARE_FIELD_NUMBER: _ClassVar[int]
    JPEG_SHARE_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    KEY_FRAME_INTERVAL_S_FIELD_NUMBER: _ClassVar[int]
    focal_length_mm: Range
    pixel_pitch_um: Range
    blur_px: Range
    glow: Range
    defocus_share: float
    defocus_px: Range
    vignetting_share: float
    vignetting_k: Range
    noise_mk: Range
    fixed_pattern: Range
    stripes: Range
    dead_pixels_share: float
    raw_share: float
    flatten_share: float
    flatten: Range
    flatten_radius: Range
    tail_cut_percent: Range
    max_gain_grey_per_k: Range
    equalisation: Range
    plateau: Range
    detail: Range
    gamma: Range
    black_level: Range
    white_level: Range
    gain_damping_s: Range
    overlay_share: float
    video_share: float
    jpeg_share: float
    quality: Range
    key_frame_interval_s: Range
    def __init__(self, focal_length_mm: _Optional[_Union[Range, _Mapping]] = ..., pixel_pitch_um: _Optional[_Union[Range, _Mapping]] = ..., blur_px: _Optional[_Union[Range, _Mapping]] = ..., glow: _Optional[_Union[Range, _Mapping]] = ..., defocus_share: _Optional[float] = ..., defocus_px: _Optional[_Union[Range, _Mapping]] = ..., vignetting_share: _Optional[float] = ..., vignetting_k: _Optional[_Union[Range, _Mapping]] = ..., noise_mk: _Optional[_Union[Range, _Mapping]] = ..., fixed_pattern: _Optional[_Union[Range, _Mapping]] = ..., stripes: _Optional[_Union[Range, _Mapping]] = ..., dead_pixels_share: _Optional[float] = ..., raw_share: _Optional[float] = ..., flatten_share: _Optional[float] = ..., flatten: _Optional[_Union[Range, _Mapping]] = ..., flatten_radius: _Optional[_Union[Range, _Mapping]] = ..., tail_cut_percent: _Optional[_Union[Range, _Mapping]] = ..., max_gain_grey_per_k: _Optional[_Union[Range, _Mapping]] = ..., equalisation: _Optional[_Union[Range, _Mapping]] = ..., plateau: _Optional[_Union[Range, _Mapping]] = ..., detail: _Optional[_Union[Range, _Mapping]] = ..., gamma: _Optional[_Union[Range, _Mapping]] = ..., black_level: _Optional[_Union[Range, _Mapping]] = ..., white_level: _Optional[_Union[Range, _Mapping]] = ..., gain_damping_s: _Optional[_Union[Range, _Mapping]] = ..., overlay_share: _Optional[float] = ..., video_share: _Optional[float] = ..., jpeg_share: _Optional[float] = ..., quality: _Optional[_Union[Range, _Mapping]] = ..., key_frame_interval_s: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...

class ChoiceSettings(_message.Message):
    __slots__ = ("real_share", "real_frames", "rendered_share")
    REAL_SHARE_FIELD_NUMBER: _ClassVar[int]
    REAL_FRAMES_FIELD_NUMBER: _ClassVar[int]
    RENDERED_SHARE_FIELD_NUMBER: _ClassVar[int]
    real_share: float
    real_frames: int
    rendered_share: float
    def __init__(self, real_share: _Optional[float] = ..., real_frames: _Optional[int] = ..., rendered_share: _Optional[float] = ...) -> None: ...

class ClassOdds(_message.Message):
    __slots__ = ("drone", "bird", "airplane", "helicopter", "clutter")
    DRONE_FIELD_NUMBER: _ClassVar[int]
    BIRD_FIELD_NUMBER: _ClassVar[int]
    AIRPLANE_FIELD_NUMBER: _ClassVar[int]
    HELICOPTER_FIELD_NUMBER: _ClassVar[int]
    CLUTTER_FIELD_NUMBER: _ClassVar[int]
    drone: float
    bird: float
    airplane: float
    helicopter: float
    clutter: float
    def __init__(self, drone: _Optional[float] = ..., bird: _Optional[float] = ..., airplane: _Optional[float] = ..., helicopter: _Optional[float] = ..., clutter: _Optional[float] = ...) -> None: ...

class ClassifierTraining(_message.Message):
    __slots__ = ("seed", "steps", "batch_size", "learning_rate", "examples", "replay_share", "init_share")
    SEED_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    REPLAY_SHARE_FIELD_NUMBER: _ClassVar[int]
    INIT_SHARE_FIELD_NUMBER: _ClassVar[int]
    seed: int
    steps: int
    batch_size: int
    learning_rate: float
    examples: int
    replay_share: float
    init_share: float
    def __init__(self, seed: _Optional[int] = ..., steps: _Optional[int] = ..., batch_size: _Optional[int] = ..., learning_rate: _Optional[float] = ..., examples: _Optional[int] = ..., replay_share: _Optional[float] = ..., init_share: _Optional[float] = ...) -> None: ...

class ClutterProfile(_message.Message):
    __slots__ = ("wind_share", "sway_px", "shimmer_share", "traffic_share", "insects_share")
    WIND_SHARE_FIELD_NUMBER: _ClassVar[int]
    SWAY_PX_FIELD_NUMBER: _ClassVar[int]
    SHIMMER_SHARE_FIELD_NUMBER: _ClassVar[int]
    TRAFFIC_SHARE_FIELD_NUMBER: _ClassVar[int]
    INSECTS_SHARE_FIELD_NUMBER: _ClassVar[int]
    wind_share: float
    sway_px: float
    shimmer_share: float
    traffic_share: float
    insects_share: float
    def __init__(self, wind_share: _Optional[float] = ..., sway_px: _Optional[float] = ..., shimmer_share: _Optional[float] = ..., traffic_share: _Optional[float] = ..., insects_share: _Optional[float] = ...) -> None: ...

class CropSize(_message.Message):
    __slots__ = ("side_px", "weight")
    SIDE_PX_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    side_px: int
    weight: float
    def __init__(self, side_px: _Optional[int] = ..., weight: _Optional[float] = ...) -> None: ...

class DetectorChoice(_message.Message):
    __slots__ = ("family", "size", "weights", "input_px", "cleared")
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    INPUT_PX_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    family: str
    size: str
    weights: str
    input_px: int
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, family: _Optional[str] = ..., size: _Optional[str] = ..., weights: _Optional[str] = ..., input_px: _Optional[int] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class EvaluateSpec(_message.Message):
    __slots__ = ("min_score", "mistakes", "track", "every_frame", "frame_rate_hz", "cleared")
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    MISTAKES_FIELD_NUMBER: _ClassVar[int]
    TRACK_FIELD_NUMBER: _ClassVar[int]
    EVERY_FRAME_FIELD_NUMBER: _ClassVar[int]
    FRAME_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    min_score: float
    mistakes: int
    track: TrackSpec
    every_frame: bool
    frame_rate_hz: float
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, min_score: _Optional[float] = ..., mistakes: _Optional[int] = ..., track: _Optional[_Union[TrackSpec, _Mapping]] = ..., every_frame: _Optional[bool] = ..., frame_rate_hz: _Optional[float] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class ExperimentSpec(_message.Message):
    __slots__ = ("real", "val", "birds", "own_backgrounds", "reading", "budget", "seed", "quick", "protocols", "finetune_birds_from", "from_shipped", "calibrated", "bird_share", "sequence_share", "val_share", "synthetic_val_frames", "scored_val_frames", "tracked_val_frames", "on_footage", "one_sided", "footage", "choice", "select", "backgrounds", "calibrate", "render", "sequences", "pretrain", "finetune", "real_only", "tracks", "classifier", "evaluate", "analyze", "study", "cleared")
    REAL_FIELD_NUMBER: _ClassVar[int]
    VAL_FIELD_NUMBER: _ClassVar[int]
    BIRDS_FIELD_NUMBER: _ClassVar[int]
    OWN_BACKGROUNDS_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    QUICK_FIELD_NUMBER: _ClassVar[int]
    PROTOCOLS_FIELD_NUMBER: _ClassVar[int]
    FINETUNE_BIRDS_FROM_FIELD_NUMBER: _ClassVar[int]
    FROM_SHIPPED_FIELD_NUMBER: _ClassVar[int]
    CALIBRATED_FIELD_NUMBER: _ClassVar[int]
    BIRD_SHARE_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_SHARE_FIELD_NUMBER: _ClassVar[int]
    VAL_SHARE_FIELD_NUMBER: _ClassVar[int]
    SYNTHETIC_VAL_FRAMES_FIELD_NUMBER: _ClassVar[int]
    SCORED_VAL_FRAMES_FIELD_NUMBER: _ClassVar[int]
    TRACKED_VAL_FRAMES_FIELD_NUMBER: _ClassVar[int]
    ON_FOOTAGE_FIELD_NUMBER: _ClassVar[int]
    ONE_SIDED_FIELD_NUMBER: _ClassVar[int]
    FOOTAGE_FIELD_NUMBER: _ClassVar[int]
    CHOICE_FIELD_NUMBER: _ClassVar[int]
    SELECT_FIELD_NUMBER: _ClassVar[int]
    BACKGROUNDS_FIELD_NUMBER: _ClassVar[int]
    CALIBRATE_FIELD_NUMBER: _ClassVar[int]
    RENDER_FIELD_NUMBER: _ClassVar[int]
    SEQUENCES_FIELD_NUMBER: _ClassVar[int]
    PRETRAIN_FIELD_NUMBER: _ClassVar[int]
    FINETUNE_FIELD_NUMBER: _ClassVar[int]
    REAL_ONLY_FIELD_NUMBER: _ClassVar[int]
    TRACKS_FIELD_NUMBER: _ClassVar[int]
    CLASSIFIER_FIELD_NUMBER: _ClassVar[int]
    EVALUATE_FIELD_NUMBER: _ClassVar[int]
    ANALYZE_FIELD_NUMBER: _ClassVar[int]
    STUDY_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    real: str
    val: str
    birds: str
    own_backgrounds: str
    reading: ReadOptions
    budget: int
    seed: int
    quick: bool
    protocols: _containers.RepeatedScalarFieldContainer[str]
    finetune_birds_from: str
    from_shipped: bool
    calibrated: bool
    bird_share: float
    sequence_share: float
    val_share: float
    synthetic_val_frames: int
    scored_val_frames: int
    tracked_val_frames: int
    on_footage: bool
    one_sided: bool
    footage: FootageSettings
    choice: ChoiceSettings
    select: SelectSpec
    backgrounds: BackgroundsSpec
    calibrate: CalibrateSpec
    render: RenderSpec
    sequences: RenderSpec
    pretrain: TrainSpec
    finetune: TrainSpec
    real_only: TrainSpec
    tracks: RenderTracksSpec
    classifier: ClassifierTraining
    evaluate: EvaluateSpec
    analyze: AnalyzeSpec
    study: StudySpec
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, real: _Optional[str] = ..., val: _Optional[str] = ..., birds: _Optional[str] = ..., own_backgrounds: _Optional[str] = ..., reading: _Optional[_Union[ReadOptions, _Mapping]] = ..., budget: _Optional[int] = ..., seed: _Optional[int] = ..., quick: _Optional[bool] = ..., protocols: _Optional[_Iterable[str]] = ..., finetune_birds_from: _Optional[str] = ..., from_shipped: _Optional[bool] = ..., calibrated: _Optional[bool] = ..., bird_share: _Optional[float] = ..., sequence_share: _Optional[float] = ..., val_share: _Optional[float] = ..., synthetic_val_frames: _Optional[int] = ..., scored_val_frames: _Optional[int] = ..., tracked_val_frames: _Optional[int] = ..., on_footage: _Optional[bool] = ..., one_sided: _Optional[bool] = ..., footage: _Optional[_Union[FootageSettings, _Mapping]] = ..., choice: _Optional[_Union[ChoiceSettings, _Mapping]] = ..., select: _Optional[_Union[SelectSpec, _Mapping]] = ..., backgrounds: _Optional[_Union[BackgroundsSpec, _Mapping]] = ..., calibrate: _Optional[_Union[CalibrateSpec, _Mapping]] = ..., render: _Optional[_Union[RenderSpec, _Mapping]] = ..., sequences: _Optional[_Union[RenderSpec, _Mapping]] = ..., pretrain: _Optional[_Union[TrainSpec, _Mapping]] = ..., finetune: _Optional[_Union[TrainSpec, _Mapping]] = ..., real_only: _Optional[_Union[TrainSpec, _Mapping]] = ..., tracks: _Optional[_Union[RenderTracksSpec, _Mapping]] = ..., classifier: _Optional[_Union[ClassifierTraining, _Mapping]] = ..., evaluate: _Optional[_Union[EvaluateSpec, _Mapping]] = ..., analyze: _Optional[_Union[AnalyzeSpec, _Mapping]] = ..., study: _Optional[_Union[StudySpec, _Mapping]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class ExportSpec(_message.Message):
    __slots__ = ("format", "precision", "width", "height", "max_batch", "check_frames", "latency_runs", "triton", "gpu", "cleared")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    MAX_BATCH_FIELD_NUMBER: _ClassVar[int]
    CHECK_FRAMES_FIELD_NUMBER: _ClassVar[int]
    LATENCY_RUNS_FIELD_NUMBER: _ClassVar[int]
    TRITON_FIELD_NUMBER: _ClassVar[int]
    GPU_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    format: str
    precision: str
    width: int
    height: int
    max_batch: int
    check_frames: int
    latency_runs: int
    triton: TritonSettings
    gpu: str
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, format: _Optional[str] = ..., precision: _Optional[str] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., max_batch: _Optional[int] = ..., check_frames: _Optional[int] = ..., latency_runs: _Optional[int] = ..., triton: _Optional[_Union[TritonSettings, _Mapping]] = ..., gpu: _Optional[str] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class FindTracksSpec(_message.Message):
    __slots__ = ("min_score", "track", "frame_rate_hz", "most_frames", "ranges", "all_boxes", "boxed_frames", "cleared")
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    TRACK_FIELD_NUMBER: _ClassVar[int]
    FRAME_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    MOST_FRAMES_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    ALL_BOXES_FIELD_NUMBER: _ClassVar[int]
    BOXED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    min_score: float
    track: TrackSpec
    frame_rate_hz: float
    most_frames: int
    ranges: _containers.RepeatedCompositeFieldContainer[FrameRange]
    all_boxes: bool
    boxed_frames: _containers.RepeatedScalarFieldContainer[int]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, min_score: _Optional[float] = ..., track: _Optional[_Union[TrackSpec, _Mapping]] = ..., frame_rate_hz: _Optional[float] = ..., most_frames: _Optional[int] = ..., ranges: _Optional[_Iterable[_Union[FrameRange, _Mapping]]] = ..., all_boxes: _Optional[bool] = ..., boxed_frames: _Optional[_Iterable[int]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class FluxBackgroundsSpec(_message.Message):
    __slots__ = ("count", "seed", "width", "height", "captioner", "generator", "prompt", "steps", "guidance", "attempts", "keep_rejected")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    CAPTIONER_FIELD_NUMBER: _ClassVar[int]
    GENERATOR_FIELD_NUMBER: _ClassVar[int]
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    KEEP_REJECTED_FIELD_NUMBER: _ClassVar[int]
    count: int
    seed: int
    width: int
    height: int
    captioner: str
    generator: str
    prompt: str
    steps: int
    guidance: float
    attempts: int
    keep_rejected: bool
    def __init__(self, count: _Optional[int] = ..., seed: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., captioner: _Optional[str] = ..., generator: _Optional[str] = ..., prompt: _Optional[str] = ..., steps: _Optional[int] = ..., guidance: _Optional[float] = ..., attempts: _Optional[int] = ..., keep_rejected: _Optional[bool] = ...) -> None: ...

class FootageSettings(_message.Message):
    __slots__ = ("learning_frames", "model_labelled_frames", "views")
    LEARNING_FRAMES_FIELD_NUMBER: _ClassVar[int]
    MODEL_LABELLED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    learning_frames: int
    model_labelled_frames: int
    views: int
    def __init__(self, learning_frames: _Optional[int] = ..., model_labelled_frames: _Optional[int] = ..., views: _Optional[int] = ...) -> None: ...

class FrameRange(_message.Message):
    __slots__ = ("first", "last")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    first: int
    last: int
    def __init__(self, first: _Optional[int] = ..., last: _Optional[int] = ...) -> None: ...

class InputDetails(_message.Message):
    __slots__ = ("reading", "frames", "cleared")
    READING_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    reading: ReadOptions
    frames: int
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, reading: _Optional[_Union[ReadOptions, _Mapping]] = ..., frames: _Optional[int] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class Loss(_message.Message):
    __slots__ = ("box_weight", "class_weight", "background_weight", "iou_share", "cleared")
    BOX_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    CLASS_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    IOU_SHARE_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    box_weight: float
    class_weight: float
    background_weight: float
    iou_share: float
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, box_weight: _Optional[float] = ..., class_weight: _Optional[float] = ..., background_weight: _Optional[float] = ..., iou_share: _Optional[float] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class Mix(_message.Message):
    __slots__ = ("profile", "other_scenes", "other_cameras", "paper")
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    OTHER_SCENES_FIELD_NUMBER: _ClassVar[int]
    OTHER_CAMERAS_FIELD_NUMBER: _ClassVar[int]
    PAPER_FIELD_NUMBER: _ClassVar[int]
    profile: float
    other_scenes: float
    other_cameras: float
    paper: float
    def __init__(self, profile: _Optional[float] = ..., other_scenes: _Optional[float] = ..., other_cameras: _Optional[float] = ..., paper: _Optional[float] = ...) -> None: ...

class MotionProfile(_message.Message):
    __slots__ = ("frame_rate_hz", "stand_odds", "pan_odds", "step_odds", "follow_odds", "zoom_odds", "pan_widths_s", "step_widths", "pause_s", "zoom_per_s", "shake_share", "shake_px", "freezes_per_s", "freeze_s", "cloud_drift_px_s", "hover_share", "drone_speed_m_s", "leg_s")
    FRAME_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    STAND_ODDS_FIELD_NUMBER: _ClassVar[int]
    PAN_ODDS_FIELD_NUMBER: _ClassVar[int]
    STEP_ODDS_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_ODDS_FIELD_NUMBER: _ClassVar[int]
    ZOOM_ODDS_FIELD_NUMBER: _ClassVar[int]
    PAN_WIDTHS_S_FIELD_NUMBER: _ClassVar[int]
    STEP_WIDTHS_FIELD_NUMBER: _ClassVar[int]
    PAUSE_S_FIELD_NUMBER: _ClassVar[int]
    ZOOM_PER_S_FIELD_NUMBER: _ClassVar[int]
    SHAKE_SHARE_FIELD_NUMBER: _ClassVar[int]
    SHAKE_PX_FIELD_NUMBER: _ClassVar[int]
    FREEZES_PER_S_FIELD_NUMBER: _ClassVar[int]
    FREEZE_S_FIELD_NUMBER: _ClassVar[int]
    CLOUD_DRIFT_PX_S_FIELD_NUMBER: _ClassVar[int]
    HOVER_SHARE_FIELD_NUMBER: _ClassVar[int]
    DRONE_SPEED_M_S_FIELD_NUMBER: _ClassVar[int]
    LEG_S_FIELD_NUMBER: _ClassVar[int]
    frame_rate_hz: Range
    stand_odds: float
    pan_odds: float
    step_odds: float
    follow_odds: float
    zoom_odds: float
    pan_widths_s: Range
    step_widths: Range
    pause_s: Range
    zoom_per_s: Range
    shake_share: float
    shake_px: Range
    freezes_per_s: float
    freeze_s: Range
    cloud_drift_px_s: Range
    hover_share: float
    drone_speed_m_s: Range
    leg_s: Range
    def __init__(self, frame_rate_hz: _Optional[_Union[Range, _Mapping]] = ..., stand_odds: _Optional[float] = ..., pan_odds: _Optional[float] = ..., step_odds: _Optional[float] = ..., follow_odds: _Optional[float] = ..., zoom_odds: _Optional[float] = ..., pan_widths_s: _Optional[_Union[Range, _Mapping]] = ..., step_widths: _Optional[_Union[Range, _Mapping]] = ..., pause_s: _Optional[_Union[Range, _Mapping]] = ..., zoom_per_s: _Optional[_Union[Range, _Mapping]] = ..., shake_share: _Optional[float] = ..., shake_px: _Optional[_Union[Range, _Mapping]] = ..., freezes_per_s: _Optional[float] = ..., freeze_s: _Optional[_Union[Range, _Mapping]] = ..., cloud_drift_px_s: _Optional[_Union[Range, _Mapping]] = ..., hover_share: _Optional[float] = ..., drone_speed_m_s: _Optional[_Union[Range, _Mapping]] = ..., leg_s: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...

class Network(_message.Message):
    __slots__ = ("widths", "blocks", "cleared")
    WIDTHS_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    widths: _containers.RepeatedScalarFieldContainer[int]
    blocks: _containers.RepeatedScalarFieldContainer[int]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, widths: _Optional[_Iterable[int]] = ..., blocks: _Optional[_Iterable[int]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class PhotoBackgroundsSpec(_message.Message):
    __slots__ = ("count", "seed")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    count: int
    seed: int
    def __init__(self, count: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class PhotosSpec(_message.Message):
    __slots__ = ("providers", "count", "seed", "per_page", "environments", "weather", "angles", "cleared")
    PROVIDERS_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    PER_PAGE_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENTS_FIELD_NUMBER: _ClassVar[int]
    WEATHER_FIELD_NUMBER: _ClassVar[int]
    ANGLES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    providers: _containers.RepeatedScalarFieldContainer[str]
    count: int
    seed: int
    per_page: int
    environments: _containers.RepeatedScalarFieldContainer[str]
    weather: _containers.RepeatedScalarFieldContainer[str]
    angles: _containers.RepeatedScalarFieldContainer[str]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, providers: _Optional[_Iterable[str]] = ..., count: _Optional[int] = ..., seed: _Optional[int] = ..., per_page: _Optional[int] = ..., environments: _Optional[_Iterable[str]] = ..., weather: _Optional[_Iterable[str]] = ..., angles: _Optional[_Iterable[str]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("format_version", "calibration_frames", "camera", "scene", "targets", "motion", "clutter", "boxes")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_FRAMES_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    MOTION_FIELD_NUMBER: _ClassVar[int]
    CLUTTER_FIELD_NUMBER: _ClassVar[int]
    BOXES_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    calibration_frames: int
    camera: CameraProfile
    scene: SceneProfile
    targets: TargetProfile
    motion: MotionProfile
    clutter: ClutterProfile
    boxes: BoxStyle
    def __init__(self, format_version: _Optional[int] = ..., calibration_frames: _Optional[int] = ..., camera: _Optional[_Union[CameraProfile, _Mapping]] = ..., scene: _Optional[_Union[SceneProfile, _Mapping]] = ..., targets: _Optional[_Union[TargetProfile, _Mapping]] = ..., motion: _Optional[_Union[MotionProfile, _Mapping]] = ..., clutter: _Optional[_Union[ClutterProfile, _Mapping]] = ..., boxes: _Optional[_Union[BoxStyle, _Mapping]] = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ("low", "high")
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    low: float
    high: float
    def __init__(self, low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class ReadOptions(_message.Message):
    __slots__ = ("black_hot", "class_map", "palette", "split", "voc_corners", "reviewed", "unlabelled", "mot_frames", "columns", "cleared")
    class ClassMapEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    BLACK_HOT_FIELD_NUMBER: _ClassVar[int]
    CLASS_MAP_FIELD_NUMBER: _ClassVar[int]
    PALETTE_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    VOC_CORNERS_FIELD_NUMBER: _ClassVar[int]
    REVIEWED_FIELD_NUMBER: _ClassVar[int]
    UNLABELLED_FIELD_NUMBER: _ClassVar[int]
    MOT_FRAMES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    black_hot: bool
    class_map: _containers.ScalarMap[str, str]
    palette: str
    split: str
    voc_corners: str
    reviewed: bool
    unlabelled: str
    mot_frames: str
    columns: _containers.RepeatedScalarFieldContainer[str]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, black_hot: _Optional[bool] = ..., class_map: _Optional[_Mapping[str, str]] = ..., palette: _Optional[str] = ..., split: _Optional[str] = ..., voc_corners: _Optional[str] = ..., reviewed: _Optional[bool] = ..., unlabelled: _Optional[str] = ..., mot_frames: _Optional[str] = ..., columns: _Optional[_Iterable[str]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class RenderSpec(_message.Message):
    __slots__ = ("count", "width", "height", "seed", "recipe", "mix", "sequence_frames", "sequence_times_s", "frame_rate_hz", "raw_counts", "profile", "assets", "cleared")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    MIX_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FRAMES_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_TIMES_S_FIELD_NUMBER: _ClassVar[int]
    FRAME_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    RAW_COUNTS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    ASSETS_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    count: int
    width: int
    height: int
    seed: int
    recipe: str
    mix: Mix
    sequence_frames: int
    sequence_times_s: _containers.RepeatedScalarFieldContainer[float]
    frame_rate_hz: float
    raw_counts: bool
    profile: Profile
    assets: AssetSettings
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, count: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., seed: _Optional[int] = ..., recipe: _Optional[str] = ..., mix: _Optional[_Union[Mix, _Mapping]] = ..., sequence_frames: _Optional[int] = ..., sequence_times_s: _Optional[_Iterable[float]] = ..., frame_rate_hz: _Optional[float] = ..., raw_counts: _Optional[bool] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., assets: _Optional[_Union[AssetSettings, _Mapping]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class RenderTracksSpec(_message.Message):
    __slots__ = ("count", "width", "height", "seed", "classes", "duration_s", "frame_rate_hz", "video_share", "mix", "profile", "assets", "cleared")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    FRAME_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    VIDEO_SHARE_FIELD_NUMBER: _ClassVar[int]
    MIX_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    ASSETS_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    count: int
    width: int
    height: int
    seed: int
    classes: ClassOdds
    duration_s: Range
    frame_rate_hz: float
    video_share: float
    mix: Mix
    profile: Profile
    assets: AssetSettings
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, count: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., seed: _Optional[int] = ..., classes: _Optional[_Union[ClassOdds, _Mapping]] = ..., duration_s: _Optional[_Union[Range, _Mapping]] = ..., frame_rate_hz: _Optional[float] = ..., video_share: _Optional[float] = ..., mix: _Optional[_Union[Mix, _Mapping]] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., assets: _Optional[_Union[AssetSettings, _Mapping]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class RunSpec(_message.Message):
    __slots__ = ("experiment",)
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    experiment: ExperimentSpec
    def __init__(self, experiment: _Optional[_Union[ExperimentSpec, _Mapping]] = ...) -> None: ...

class Sampling(_message.Message):
    __slots__ = ("sizes", "target_share", "clutter_share", "mined_share", "mining_effort", "class_balance", "pool_mb", "cleared")
    SIZES_FIELD_NUMBER: _ClassVar[int]
    TARGET_SHARE_FIELD_NUMBER: _ClassVar[int]
    CLUTTER_SHARE_FIELD_NUMBER: _ClassVar[int]
    MINED_SHARE_FIELD_NUMBER: _ClassVar[int]
    MINING_EFFORT_FIELD_NUMBER: _ClassVar[int]
    CLASS_BALANCE_FIELD_NUMBER: _ClassVar[int]
    POOL_MB_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    sizes: _containers.RepeatedCompositeFieldContainer[CropSize]
    target_share: float
    clutter_share: float
    mined_share: float
    mining_effort: float
    class_balance: float
    pool_mb: int
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, sizes: _Optional[_Iterable[_Union[CropSize, _Mapping]]] = ..., target_share: _Optional[float] = ..., clutter_share: _Optional[float] = ..., mined_share: _Optional[float] = ..., mining_effort: _Optional[float] = ..., class_balance: _Optional[float] = ..., pool_mb: _Optional[int] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class SceneProfile(_message.Message):
    __slots__ = ("sky_share", "cloud_contrast", "contrast", "skyline_k", "sky_fall_k", "hot_spots_k", "extinction_per_km", "fog_share", "fog_per_km", "tones", "cleared")
    SKY_SHARE_FIELD_NUMBER: _ClassVar[int]
    CLOUD_CONTRAST_FIELD_NUMBER: _ClassVar[int]
    CONTRAST_FIELD_NUMBER: _ClassVar[int]
    SKYLINE_K_FIELD_NUMBER: _ClassVar[int]
    SKY_FALL_K_FIELD_NUMBER: _ClassVar[int]
    HOT_SPOTS_K_FIELD_NUMBER: _ClassVar[int]
    EXTINCTION_PER_KM_FIELD_NUMBER: _ClassVar[int]
    FOG_SHARE_FIELD_NUMBER: _ClassVar[int]
    FOG_PER_KM_FIELD_NUMBER: _ClassVar[int]
    TONES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    sky_share: Range
    cloud_contrast: Range
    contrast: Range
    skyline_k: Range
    sky_fall_k: Range
    hot_spots_k: Range
    extinction_per_km: Range
    fog_share: float
    fog_per_km: Range
    tones: _containers.RepeatedCompositeFieldContainer[Tones]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, sky_share: _Optional[_Union[Range, _Mapping]] = ..., cloud_contrast: _Optional[_Union[Range, _Mapping]] = ..., contrast: _Optional[_Union[Range, _Mapping]] = ..., skyline_k: _Optional[_Union[Range, _Mapping]] = ..., sky_fall_k: _Optional[_Union[Range, _Mapping]] = ..., hot_spots_k: _Optional[_Union[Range, _Mapping]] = ..., extinction_per_km: _Optional[_Union[Range, _Mapping]] = ..., fog_share: _Optional[float] = ..., fog_per_km: _Optional[_Union[Range, _Mapping]] = ..., tones: _Optional[_Iterable[_Union[Tones, _Mapping]]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class SelectSpec(_message.Message):
    __slots__ = ("count", "method", "embedder", "frame_px", "pool", "min_score", "seed", "candidates", "cleared")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    EMBEDDER_FIELD_NUMBER: _ClassVar[int]
    FRAME_PX_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    count: int
    method: str
    embedder: str
    frame_px: int
    pool: int
    min_score: float
    seed: int
    candidates: _containers.RepeatedScalarFieldContainer[int]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, count: _Optional[int] = ..., method: _Optional[str] = ..., embedder: _Optional[str] = ..., frame_px: _Optional[int] = ..., pool: _Optional[int] = ..., min_score: _Optional[float] = ..., seed: _Optional[int] = ..., candidates: _Optional[_Iterable[int]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class SiteBackgroundsSpec(_message.Message):
    __slots__ = ("count",)
    COUNT_FIELD_NUMBER: _ClassVar[int]
    count: int
    def __init__(self, count: _Optional[int] = ...) -> None: ...

class StudySpec(_message.Message):
    __slots__ = ("detectors", "budgets", "seeds", "costs", "analyzed_frames", "cleared")
    DETECTORS_FIELD_NUMBER: _ClassVar[int]
    BUDGETS_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    COSTS_FIELD_NUMBER: _ClassVar[int]
    ANALYZED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    detectors: _containers.RepeatedCompositeFieldContainer[DetectorChoice]
    budgets: _containers.RepeatedScalarFieldContainer[int]
    seeds: _containers.RepeatedScalarFieldContainer[int]
    costs: ExportSpec
    analyzed_frames: int
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, detectors: _Optional[_Iterable[_Union[DetectorChoice, _Mapping]]] = ..., budgets: _Optional[_Iterable[int]] = ..., seeds: _Optional[_Iterable[int]] = ..., costs: _Optional[_Union[ExportSpec, _Mapping]] = ..., analyzed_frames: _Optional[int] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class TargetProfile(_message.Message):
    __slots__ = ("drones", "airframes", "airframe_odds", "birds", "airplanes", "helicopters", "range_m", "size_px", "typical_size_px", "contrast", "evenness", "height", "clutter_share", "cold_share", "cleared")
    class AirframeOddsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    DRONES_FIELD_NUMBER: _ClassVar[int]
    AIRFRAMES_FIELD_NUMBER: _ClassVar[int]
    AIRFRAME_ODDS_FIELD_NUMBER: _ClassVar[int]
    BIRDS_FIELD_NUMBER: _ClassVar[int]
    AIRPLANES_FIELD_NUMBER: _ClassVar[int]
    HELICOPTERS_FIELD_NUMBER: _ClassVar[int]
    RANGE_M_FIELD_NUMBER: _ClassVar[int]
    SIZE_PX_FIELD_NUMBER: _ClassVar[int]
    TYPICAL_SIZE_PX_FIELD_NUMBER: _ClassVar[int]
    CONTRAST_FIELD_NUMBER: _ClassVar[int]
    EVENNESS_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    CLUTTER_SHARE_FIELD_NUMBER: _ClassVar[int]
    COLD_SHARE_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    drones: _containers.RepeatedScalarFieldContainer[float]
    airframes: _containers.RepeatedScalarFieldContainer[str]
    airframe_odds: _containers.ScalarMap[str, float]
    birds: float
    airplanes: float
    helicopters: float
    range_m: Range
    size_px: Range
    typical_size_px: float
    contrast: Range
    evenness: Range
    height: Range
    clutter_share: float
    cold_share: float
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, drones: _Optional[_Iterable[float]] = ..., airframes: _Optional[_Iterable[str]] = ..., airframe_odds: _Optional[_Mapping[str, float]] = ..., birds: _Optional[float] = ..., airplanes: _Optional[float] = ..., helicopters: _Optional[float] = ..., range_m: _Optional[_Union[Range, _Mapping]] = ..., size_px: _Optional[_Union[Range, _Mapping]] = ..., typical_size_px: _Optional[float] = ..., contrast: _Optional[_Union[Range, _Mapping]] = ..., evenness: _Optional[_Union[Range, _Mapping]] = ..., height: _Optional[_Union[Range, _Mapping]] = ..., clutter_share: _Optional[float] = ..., cold_share: _Optional[float] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class Tones(_message.Message):
    __slots__ = ("greys", "cleared")
    GREYS_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    greys: _containers.RepeatedScalarFieldContainer[float]
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, greys: _Optional[_Iterable[float]] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class TrackSpec(_message.Message):
    __slots__ = ("confirm_frames", "max_gap_s", "weak_share", "memory_s", "max_speed_widths_s", "follow_camera", "max_tracks", "trail_points", "sensitivity", "search_interval_s")
    CONFIRM_FRAMES_FIELD_NUMBER: _ClassVar[int]
    MAX_GAP_S_FIELD_NUMBER: _ClassVar[int]
    WEAK_SHARE_FIELD_NUMBER: _ClassVar[int]
    MEMORY_S_FIELD_NUMBER: _ClassVar[int]
    MAX_SPEED_WIDTHS_S_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_CAMERA_FIELD_NUMBER: _ClassVar[int]
    MAX_TRACKS_FIELD_NUMBER: _ClassVar[int]
    TRAIL_POINTS_FIELD_NUMBER: _ClassVar[int]
    SENSITIVITY_FIELD_NUMBER: _ClassVar[int]
    SEARCH_INTERVAL_S_FIELD_NUMBER: _ClassVar[int]
    confirm_frames: int
    max_gap_s: float
    weak_share: float
    memory_s: float
    max_speed_widths_s: float
    follow_camera: bool
    max_tracks: int
    trail_points: int
    sensitivity: float
    search_interval_s: float
    def __init__(self, confirm_frames: _Optional[int] = ..., max_gap_s: _Optional[float] = ..., weak_share: _Optional[float] = ..., memory_s: _Optional[float] = ..., max_speed_widths_s: _Optional[float] = ..., follow_camera: _Optional[bool] = ..., max_tracks: _Optional[int] = ..., trail_points: _Optional[int] = ..., sensitivity: _Optional[float] = ..., search_interval_s: _Optional[float] = ...) -> None: ...

class TrainSpec(_message.Message):
    __slots__ = ("family", "seed", "epochs", "steps", "batch_size", "learning_rate", "weight_decay", "averaged_share", "replay_share", "builtin_replay", "init_share", "boxes_only", "network", "sampling", "augmentation", "loss", "size", "from_scratch", "weights", "input_px", "cleared")
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_DECAY_FIELD_NUMBER: _ClassVar[int]
    AVERAGED_SHARE_FIELD_NUMBER: _ClassVar[int]
    REPLAY_SHARE_FIELD_NUMBER: _ClassVar[int]
    BUILTIN_REPLAY_FIELD_NUMBER: _ClassVar[int]
    INIT_SHARE_FIELD_NUMBER: _ClassVar[int]
    BOXES_ONLY_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    SAMPLING_FIELD_NUMBER: _ClassVar[int]
    AUGMENTATION_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    FROM_SCRATCH_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    INPUT_PX_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    family: str
    seed: int
    epochs: int
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    averaged_share: float
    replay_share: float
    builtin_replay: bool
    init_share: float
    boxes_only: bool
    network: Network
    sampling: Sampling
    augmentation: Augmentation
    loss: Loss
    size: str
    from_scratch: bool
    weights: str
    input_px: int
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, family: _Optional[str] = ..., seed: _Optional[int] = ..., epochs: _Optional[int] = ..., steps: _Optional[int] = ..., batch_size: _Optional[int] = ..., learning_rate: _Optional[float] = ..., weight_decay: _Optional[float] = ..., averaged_share: _Optional[float] = ..., replay_share: _Optional[float] = ..., builtin_replay: _Optional[bool] = ..., init_share: _Optional[float] = ..., boxes_only: _Optional[bool] = ..., network: _Optional[_Union[Network, _Mapping]] = ..., sampling: _Optional[_Union[Sampling, _Mapping]] = ..., augmentation: _Optional[_Union[Augmentation, _Mapping]] = ..., loss: _Optional[_Union[Loss, _Mapping]] = ..., size: _Optional[str] = ..., from_scratch: _Optional[bool] = ..., weights: _Optional[str] = ..., input_px: _Optional[int] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class TritonSettings(_message.Message):
    __slots__ = ("backend", "name", "max_queue", "queue_delay_us")
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MAX_QUEUE_FIELD_NUMBER: _ClassVar[int]
    QUEUE_DELAY_US_FIELD_NUMBER: _ClassVar[int]
    backend: str
    name: str
    max_queue: int
    queue_delay_us: int
    def __init__(self, backend: _Optional[str] = ..., name: _Optional[str] = ..., max_queue: _Optional[int] = ..., queue_delay_us: _Optional[int] = ...) -> None: ...
