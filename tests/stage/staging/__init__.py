"""The parts of ../stage, whose help describes the whole."""
