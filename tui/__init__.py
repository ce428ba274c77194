"""The terminal app. A new screen is a `View` in `screens`, and a binding that pushes it."""
