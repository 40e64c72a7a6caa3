"""Prints the counts in a JUnit report, as lit and GoogleTest write them.

    count_tests.py LABEL REPORT
"""

import sys
from xml.etree import ElementTree

if __name__ == "__main__":
    label, report = sys.argv[1:]
    cases = list(ElementTree.parse(report).iter("testcase"))
    failed, skipped = (sum(case.find(outcome) is not None for case in cases)
                       for outcome in ("failure", "skipped"))
    print(f"{label}: {len(cases) - failed - skipped} passed, {failed} failed, {skipped} skipped")
