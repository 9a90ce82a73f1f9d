"""What every layer needs: errors, options, randomness, files, memory and the terminal."""
