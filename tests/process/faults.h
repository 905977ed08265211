/* faults.h - see faults.c. */
#pragma once

void faults_step_clock(void);
