"""What every layer needs: errors, text, compilation, time limits, tasks and stored archives."""
