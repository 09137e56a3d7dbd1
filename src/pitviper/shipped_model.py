"""The detector that comes with Pitviper, and the word that stands for it wherever a model is taken."""

from pathlib import Path

SHIPPED = "shipped"
SHIPPED_MODEL = Path(__file__).resolve().with_name(SHIPPED)
