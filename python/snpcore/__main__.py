from snpcore.cli import main

raise SystemExit(main())
