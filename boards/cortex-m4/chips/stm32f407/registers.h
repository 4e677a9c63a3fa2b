/* Addresses and bits of the STM32F407's peripherals (ST's RM0090), for its start-up code and for the twin. */
#ifndef FIELDLAB_STM32F407_H
#define FIELDLAB_STM32F407_H

#define TIM2_BASE 0x40000000u
#define TIM5_BASE 0x40000C00u
enum { TIM_CR1 = 0x00, TIM_EGR = 0x14, TIM_CNT = 0x24, TIM_PSC = 0x28, TIM_ARR = 0x2C };
enum { TIM_CR1_CEN = 1, TIM_EGR_UG = 1 };

#define USART2_BASE 0x40004400u
#define USART2_IRQ 38
enum { USART_SR = 0x00, USART_DR = 0x04, USART_BRR = 0x08, USART_CR1 = 0x0C };
/* CR1 has each flag's interrupt enable at the flag's own position. */
enum { USART_RXNE = 1 << 5, USART_TC = 1 << 6, USART_TXE = 1 << 7 };
enum { USART_CR1_RE = 1 << 2, USART_CR1_TE = 1 << 3, USART_CR1_UE = 1 << 13 };

#define PWR_CR 0x40007000u
#define PWR_CSR 0x40007004u

#define GPIOA_BASE 0x40020000u
#define GPIO_PORTS 9
enum { GPIO_MODER = 0x00, GPIO_PUPDR = 0x0C, GPIO_IDR = 0x10, GPIO_ODR = 0x14, GPIO_BSRR = 0x18 };
enum { GPIO_AFRL = 0x20 };

#define RCC_CR 0x40023800u
#define RCC_PLLCFGR 0x40023804u
#define RCC_CFGR 0x40023808u
#define RCC_AHB1ENR 0x40023830u
#define RCC_APB1ENR 0x40023840u
#define RCC_BDCR 0x40023870u
#define RCC_CSR 0x40023874u
/* Each oscillator's ready bit is the one above its enable bit. */
enum { RCC_HSION = 1, RCC_HSEON = 1 << 16, RCC_PLLON = 1 << 24, RCC_PLLI2SON = 1 << 26 };
enum { RCC_PLLSRC_HSE = 1 << 22, RCC_SW_PLL = 2 };
enum { RCC_GPIOAEN = 1, RCC_TIM2EN = 1, RCC_USART2EN = 1 << 17 };

#define FLASH_ACR 0x40023C00u
enum { FLASH_PRFTEN = 1 << 8, FLASH_ICEN = 1 << 9, FLASH_DCEN = 1 << 10 };

#define RNG_SR 0x50060804u
#define RNG_DR 0x50060808u

#endif
