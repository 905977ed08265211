# A wrapper's last parameters may be its caller's locals, which a sibling call would write back.
$(BUILD)/preload/%.o: BASE_FLAGS += -fno-optimize-sibling-calls
