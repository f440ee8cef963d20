from stillgood.cli import main

main()
