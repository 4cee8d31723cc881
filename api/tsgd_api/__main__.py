from tsgd_api.cli import main

main()
