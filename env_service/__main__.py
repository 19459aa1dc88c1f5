from env_service.cli import main

main()
