"""The numbers that tell one dataset from another: of pixels, of features, and the largest gaps.

In `analysis.json`, `datasets[NAME]["frame" or "crop"][METRIC]` holds the results. A pixel metric has `median`, `iqr`,
`mean`, `cohens_d` and `n`. `emd`, `kdd` and `vendi` have a `value`, and the last two also `sd`, `n`, `embedder` and
`size_px`; `kdd` adds `reference_n`, and `vendi` adds `whole` and `matched`. A dataset also has `sweep`, `histograms`,
`notes`, `frames`, `crops` and `crops_under_floor`. The top level has `reference`, `embedder`, `verdicts`, `gaps`,
`figures` and `method`. A number that cannot be had is `null`, with a `reason`. KDD needs 50 pictures, Vendi 10, and a
crop's histogram and GLCM metrics 400 pixels.

Frames are measured as a detector sees them, and crops are the drones' boxes, so loose and tight labels give different
crop metrics. A gap is ranked if Cohen's d is at least 0.5, and each side has 10 values. Frames of one clip are alike,
so these figures carry no significance test. A report holds up to 12 datasets.

- `mean_luminance` is the mean grey level, and `dynamic_range` the 99th minus the 1st percentile.
- `htv` is the sum of the absolute steps of the 256-bin histogram, which sums to 1. `empty_bins` is the share of unused
  grey levels, and `emd` the Earth Mover's Distance between the mean histograms.
- `glcm_homogeneity`, `glcm_correlation` and `glcm_entropy` (in bits) come from the symmetric co-occurrence matrix of
  256 levels at distance 1, as the mean of four angles.
- `weber_contrast` is (box - ring) / ring, where the ring has the box's area. `size_px` is the box's longer edge.
- `sobel_variance` is the variance of the box's gradient magnitudes, by an unscaled 3x3 kernel with a noise floor of 4.
- `kdd` is 1000 times the unbiased MMD² of DINOv2's normalised CLS tokens, over 500 subsets of 50. No picture is
  compared with a copy of itself, and small negative values are normal.
- `vendi` is the exponential of the entropy of the eigenvalues of XᵀX/n, as the mean of three draws at the size of the
  smallest set.

For DINOv2, frames are stretched to a square, and crops get 10% on each side. The default is `facebook/dinov2-small` on
a CPU. On a GPU it is `facebook/dinov2-with-registers-large`, on up to 100,000 frames and crops, and 3,000 in the sweep.
Up to about 500,000 embeddings, or 2 GB, are cached in `$PITVIPER_CACHE/embeddings`, which may be deleted whenever no
job runs.
"""
