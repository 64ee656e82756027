"""Run a program up to the parsing of its arguments."""

import argparse
import runpy
import sys
from pathlib import Path


def parse_and_stop(parser, parse=argparse.ArgumentParser.parse_args):
    parse(parser)
    sys.exit()


argparse.ArgumentParser.parse_args = parse_and_stop
sys.argv.pop(0)
sys.path.insert(0, str(Path(sys.argv[0]).parent))
runpy.run_path(sys.argv[0], run_name="__main__")
