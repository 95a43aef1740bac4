from digitkern.cli import main

main()
