"""Questions about time: in one operation, and across a cohort."""

from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import Cohort
from graphkb.analysis.conditions import Condition
from graphkb.analysis.order import Order
from graphkb.analysis.search import Fact
from graphkb.analysis.statistics import Measure

__all__ = ["Activity", "Cohort", "Condition", "Fact", "Measure", "Order"]
