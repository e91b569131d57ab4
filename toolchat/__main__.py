from toolchat.cli import main

main()
