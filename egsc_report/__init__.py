"""Plots and HTML reports, for the command and for notebooks."""

from egsc_report.checks import write_check_plot
from egsc_report.excavation import write_excavation_report
from egsc_report.histories import write_histories
from egsc_report.inspection import write_data_plot
from egsc_report.selection import report_html, write_report

__all__ = [
    "report_html",
    "write_check_plot",
    "write_data_plot",
    "write_excavation_report",
    "write_histories",
    "write_report",
]
