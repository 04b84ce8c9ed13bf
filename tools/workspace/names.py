"""The names that programs give to their caches and reports."""

import re

# Where a program keeps settings beside its cache, as Gradle does, only the cache's entries count.
_CACHE_OF_CODE = r"""
    __pycache__(/[^/]+\.pyc(\.\d+)?)?
  | (\.(parcel|sass)-cache | node_modules/\.(cache|vite|vite-temp|vitest|tmp))(/.*)?
  | \.turbo(/(cache|cookies|daemon|runs|[^/]+\.log)(/.*)?)?
  | \.gradle(/(\d[^/]*|buildOutputCleanup|caches|checksums|configuration-cache|kotlin|noVersion
               |vcs-1|vcsWorkingDirs|file-system\.probe)(/.*)?)?
"""
_CACHE_OF_DATA = r"""
    \.(pytest|mypy|ruff|import_linter)_cache
        (/(\.gitignore | CACHEDIR\.TAG | README\.md | missing_stubs | [^/]+\.(meta|data)\.json
           | (v|d|content|\d[\d.]*)(/.*)?))?
  | \.hypothesis(/(\.gitignore | (examples|constants|unicode_data|observed|patches|tmp)(/.*)?))?
  | \.(eslint|stylelint|prettier)cache | \.phpunit\.result\.cache | [^/]+\.tsbuildinfo
  | \.benchmarks  # pytest-benchmark makes this folder at every run, and leaves it empty
"""
_CACHE = re.compile(rf"(^|/)({_CACHE_OF_CODE}|{_CACHE_OF_DATA})\Z", re.VERBOSE | re.DOTALL)
_HOLDS_CODE = re.compile(rf"(^|/)({_CACHE_OF_CODE})\Z", re.VERBOSE | re.DOTALL)
REPORT_FILE = re.compile(
    r"""(^|/)(
        \.coverage(\.(?![cm]?[jt]sx?\Z)[^/]+)? | coverage\.(xml|json|out|lcov) | lcov\.info
      | (junit|test-results|test-report)[^/]*\.xml
    )\Z""",
    re.VERBOSE,
)
REPORT_FOLDERS = r"htmlcov|\.nyc_output|playwright-report"
_IN_REPORT_FOLDER = re.compile(rf"(^|/)({REPORT_FOLDERS})(/|\Z)")


def is_cache(name: str) -> bool:
    return bool(_CACHE.search(name))


def is_cache_of_code(name: str) -> bool:
    """Whether programs run what this cache holds, as Python runs its bytecode."""
    return bool(_HOLDS_CODE.search(name))


def is_log(name: str) -> bool:
    return bool(re.search(r"\.log(\.\d+)?\Z|(^|/)nohup\.out\Z", name))


def is_report(name: str) -> bool:
    return bool(REPORT_FILE.search(name) or _IN_REPORT_FOLDER.search(name))
