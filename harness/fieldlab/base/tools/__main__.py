"""Prints the missing packages of the given groups for ./lab, one `package<TAB>reason` a line."""

import sys

from fieldlab.base.tools import all_tools

for tool in all_tools().values():
    if tool.group in sys.argv[1:] and not tool.is_present():
        print(tool.package, tool.reason, sep="\t")
