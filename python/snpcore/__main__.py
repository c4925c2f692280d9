from snpcore.cli import console

raise SystemExit(console())
