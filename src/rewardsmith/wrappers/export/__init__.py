"""A reward as one Python file that needs neither rewardsmith nor JAX."""

from rewardsmith.wrappers.export.file import is_unedited, render

__all__ = ["is_unedited", "render"]
