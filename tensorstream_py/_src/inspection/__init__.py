"""Looking into graphs and runs: drawings, formulas, profiles and checks of gradients."""
