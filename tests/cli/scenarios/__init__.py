"""Nodes, each with the answer that it must get: verdict, root cause, and every other warning or failure.

Each module here holds the scenarios of one subject, in FROM_FILES and LIVE.
"""

import importlib
import pkgutil

SUBJECTS = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
FROM_FILES = [scenario for subject in SUBJECTS for scenario in getattr(subject, "FROM_FILES", [])]
LIVE = [scenario for subject in SUBJECTS for scenario in getattr(subject, "LIVE", [])]
