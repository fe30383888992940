"""The forecaster: its specification, its stages, its predictive distribution and its saved form."""

from wattfit.data.cache import Cache
from wattfit.model.components import COMPONENTS, Component
from wattfit.model.forecaster import Forecaster
from wattfit.model.outlook import PERCENTS, Outlook
from wattfit.model.spec import ModelSpec

__all__ = ["COMPONENTS", "PERCENTS", "Cache", "Component", "Forecaster", "ModelSpec", "Outlook"]
