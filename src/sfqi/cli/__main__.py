from sfqi.cli import main

raise SystemExit(main())
