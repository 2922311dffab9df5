C     One callee and two callers, who give it work of 1 to 100. A
C     profiler that shares the callee's time by calls says 1 to 1.
      PROGRAM FIG3
      DO 10 I = 1, 10
        CALL A
        CALL B
   10 CONTINUE
      END

      SUBROUTINE A
      DO 20 I = 1, 10
        CALL C(10)
   20 CONTINUE
      END

      SUBROUTINE B
      DO 30 I = 1, 10
        CALL C(100)
   30 CONTINUE
      END

C     Spins for K * K microseconds, whatever the machine's speed.
      SUBROUTINE C(K)
      INTEGER*8 START, NOW, RATE
      CALL SYSTEM_CLOCK(START, RATE)
   40 CALL SYSTEM_CLOCK(NOW)
      IF ((NOW - START) * 1000000 .LT. K * K * RATE) GO TO 40
      END
