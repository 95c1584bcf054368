"""`python -m jeffreys_sym`, the same as the `jeffreys-sym` command."""

from jeffreys_sym.cli import main

raise SystemExit(main())
