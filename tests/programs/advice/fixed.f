C     Loops with known verdicts, which their marks give.
      PROGRAM FIXED
      INTEGER N
      PARAMETER (N = 300)
      DOUBLE PRECISION A(N), B(N), TOTAL, LARGEST
      DOUBLE PRECISION FIRSTTEMPORARY, SECONDTEMPORARY, THIRDTEMPORARY
      COMMON /ARRAYS/ A, B
      DO 10 I = 1, N  ! @parallel
         A(I) = MOD(I * 37, 101)
         B(I) = I
   10 CONTINUE
      TOTAL = 0
      LARGEST = 0
      DO 20 I = 1, N  ! @reduction +:total
         FIRSTTEMPORARY = A(I) + 1
         SECONDTEMPORARY = FIRSTTEMPORARY * B(I)
         THIRDTEMPORARY = SECONDTEMPORARY
     &      - FIRSTTEMPORARY
         TOTAL = TOTAL + THIRDTEMPORARY
         LARGEST = DMAX1(LARGEST, THIRDTEMPORARY)
   20 CONTINUE
      CALL AXPY(N, A, B)
      CALL SOLVE(N, B)
      WRITE (*, '(3I14)') NINT(TOTAL), NINT(LARGEST), NINT(B(N))
      END

      SUBROUTINE AXPY(N, X, Y)
      DOUBLE PRECISION X(*), Y(*)
      DO 10 I = 1, N  ! @parallel
         Y(I) = Y(I) + 2 * X(I)
   10 CONTINUE
      END

      SUBROUTINE SOLVE(N, X)
      DOUBLE PRECISION X(N)
      DO 10 I = 3, N  ! @serial x flow 2
         X(I) = X(I) - X(I - 2)
   10 CONTINUE
      I = 1
   20 X(I + 1) = X(I + 1) + MOD(X(I), 3D0)  ! @serial x flow 1
      I = I + 1
      IF (I .LT. N) GO TO 20
      END
