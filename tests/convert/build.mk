test-programs: $(BUILD)/tests/convert/long_recording

$(BUILD)/tests/convert/long_recording: %: %.o $(call objects,$(call sources,writer))
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)
