"""The model against real chips: tables of measurements, `validate` and `calibrate`."""
