/*
 * hot.h - marks what every op or run touches, so that it lies on a few pages.
 *
 * Between two hooks TensorFlow runs enough code to empty the TLB, so a hook's cost is mostly the
 * number of pages that it touches.
 */
#pragma once

#define TFT_HOT __attribute__((hot))
#define TFT_HOT_DATA __attribute__((section("tft_hot_data")))
